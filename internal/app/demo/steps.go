package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	forgotten  = "MARKER-apple"
	remembered = "MARKER-plum"
	skillName  = "release-notes"
)

func (v *visit) reset(ctx context.Context) error {
	v.Say("1. A reset clears the context, and keeps the settings.")
	if _, err := v.tell(ctx, "My marker is "+forgotten+". Reply briefly, and use no tools."); err != nil {
		return err
	}
	if err := v.session.Reset(ctx); err != nil {
		return err
	}
	v.Say("   (reset)")
	reply, err := v.tell(ctx, "Another marker is "+remembered+". List my markers, and use no tools.")
	if err != nil {
		return err
	}
	return errors.Join(v.check(!strings.Contains(reply, forgotten), "the first marker is forgotten"), v.checkSettings(ctx, reply))
}

func (v *visit) recovery(ctx context.Context) error {
	info, err := v.session.Info(ctx)
	if err != nil {
		return err
	}
	if err := v.session.Park(ctx); err != nil {
		return err
	}
	if v.scripted() {
		v.Say("2. The conversation survives an agent that loses it.")
		if err := os.Remove(sessionFile(v.Sessions, info.GetNativeId())); err != nil {
			return err
		}
		v.Say("   (ended the agent's process, and deleted its saved session)")
	} else {
		v.Say("2. The conversation survives the agent's process.")
		v.Say("   (ended the process; a real agent's saved sessions are yours, so none is deleted and this shows a resume)")
	}
	if _, err := v.newEvents(ctx); err != nil {
		return err
	}
	reply, err := v.tell(ctx, "List my markers.")
	if err != nil {
		return err
	}
	events, err := v.newEvents(ctx)
	if err != nil {
		return err
	}
	handoffs := count(events, func(e *messages.Event) bool { return e.GetHandoffRecorded() != nil })
	transfers := count(events, func(e *messages.Event) bool { return e.GetTransferRecorded() != nil })
	holds, claim := strings.Contains(reply, remembered) && !strings.Contains(reply, forgotten), "the second marker is remembered"
	if v.scripted() || transfers > 0 {
		holds, claim = holds && handoffs == 1 && transfers == 1, claim+", through one handoff to a new native session"
	}
	return errors.Join(v.check(holds, claim), v.checkSettings(ctx, reply))
}

func (v *visit) reload(ctx context.Context) error {
	v.Say("3. A skills reload sends the agent nothing, so its prompt cache stays valid.")
	folder := filepath.Join(v.project, ".agents", "skills", skillName)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	skill := "---\nname: " + skillName + "\ndescription: Writes release notes from the commit log.\n---\nGroup the commits by theme.\n"
	if err := os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte(skill), 0o600); err != nil {
		return err
	}
	reload, err := v.session.ReloadSkills(ctx)
	if err != nil {
		return err
	}
	v.Say("   (added the skill " + skillName + ", and reloaded)")
	during, err := v.newEvents(ctx)
	if err != nil {
		return err
	}
	disturbed := count(during, func(e *messages.Event) bool { return e.GetPromptSent() != nil || e.GetExecutionStarted() != nil })
	if err := v.check(hasSkill(reload.GetAdded()) && disturbed == 0, "the reload found it, with no prompt and no restart"); err != nil {
		return err
	}
	reply, err := v.tell(ctx, "Name any new skill, and use no tools.")
	if err != nil {
		return err
	}
	after, err := v.newEvents(ctx)
	if err != nil {
		return err
	}
	notes := count(after, func(e *messages.Event) bool { return hasSkill(e.GetPromptSent().GetSkillsNote().GetAdded()) })
	return v.check(notes == 1 && (!v.scripted() || strings.Contains(reply, skillName)), "a note of it went with the next message")
}

func hasSkill(skills []*messages.Skill) bool {
	return slices.ContainsFunc(skills, func(skill *messages.Skill) bool { return skill.GetName() == skillName })
}

func count(events []*messages.Event, matches func(*messages.Event) bool) (n int) {
	for _, event := range events {
		if matches(event) {
			n++
		}
	}
	return n
}
