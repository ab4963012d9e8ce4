package editor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	modelField = "model"
	modeField  = "mode"
)

func (s *session) set(ctx context.Context, c *call) (object, error) {
	field, value, err := readSetting(c)
	if err != nil {
		return nil, err
	}
	config := &messages.Settings{}
	switch field {
	case modelField:
		config.Model = value
	case modeField:
		config.Mode = value
	default:
		config.Options = map[string]string{field: value}
	}
	if _, err := twice(ctx, s.API.Set, &messages.SetRequest{Session: s.key, Config: config, Env: s.Env, CallerServers: s.servers.Load()}); err != nil {
		return nil, err
	}
	settings, err := s.refreshSettings(ctx)
	if err != nil || c.method != "session/set_config_option" {
		return object{}, err
	}
	return object{"configOptions": configOptions(settings, s.can())}, nil
}

func readSetting(c *call) (field, value string, err error) {
	if field = strings.TrimPrefix(c.method, "session/set_"); field == modelField || field == modeField {
		value, err = c.text(field + "Id")
		return field, value, err
	}
	if field, err = c.text("configId"); err != nil {
		return "", "", err
	}
	switch given := c.params.Get("value"); {
	case given.IsBool(), given.Type == gjson.String && field != modelField && field != modeField:
		return field, given.String(), nil
	default:
		value, err = c.text("value")
		return field, value, err
	}
}

// refreshSettings tells the editor of any change, whoever made it.
func (s *session) refreshSettings(ctx context.Context) (*messages.Catalog, error) {
	s.showing.Lock()
	defer s.showing.Unlock()
	found, err := s.Running.GetSession(ctx, &messages.GetSessionRequest{Session: s.key})
	if err != nil {
		return nil, err
	}
	before := s.settings
	s.settings, s.agent = s.offered(found.GetSession()), found.GetSession().GetAgent()
	if !proto.Equal(before, s.settings) {
		s.show(object{"sessionUpdate": "config_option_update", "configOptions": configOptions(s.settings, s.can())})
	}
	if mode := s.settings.GetMode().GetCurrent(); mode != "" && mode != before.GetMode().GetCurrent() {
		s.show(object{"sessionUpdate": "current_mode_update", "currentModeId": mode})
	}
	return s.settings, nil
}

// offered returns the stored settings, which are what the next prompt runs with, among the choices that are known.
func (s *server) offered(info *messages.SessionInfo) *messages.Catalog {
	live, config := info.GetCatalog(), info.GetConfig()
	known := live
	s.locked(func() {
		if live != nil {
			s.catalogs[info.GetAgent()] = live
		}
		known = s.catalogs[info.GetAgent()]
	})
	merge := func(id, stored string, choices *messages.Option) *messages.Option {
		if live != nil {
			stored = cmp.Or(stored, choices.GetCurrent())
		}
		if stored == "" && !slices.Contains(choices.GetValues(), "") {
			return nil
		}
		option := cmp.Or(proto.CloneOf(choices), &messages.Option{})
		option.Id, option.Current = id, stored
		if !slices.Contains(option.GetValues(), stored) {
			option.Values = append(option.Values, stored)
		}
		return option
	}
	options := map[string]*messages.Option{}
	for id := range config.GetOptions() {
		options[id] = nil
	}
	for _, option := range known.GetOptions() {
		options[option.GetId()] = option
	}
	merged := &messages.Catalog{Model: merge(modelField, config.GetModel(), known.GetModel()), Mode: merge(modeField, config.GetMode(), known.GetMode())}
	for _, id := range slices.Sorted(maps.Keys(options)) {
		if option := merge(id, config.GetOptions()[id], options[id]); option != nil {
			merged.Options = append(merged.Options, option)
		}
	}
	return merged
}
