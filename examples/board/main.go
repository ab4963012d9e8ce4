// Command board is a task board for several tenants. Each task gets a worktree, and goes through a plan,
// your approval, a reset, the work, and a review by another agent. It reads commands, and prints a live feed:
//
//	add fix-42 acme Make the parser accept tabs
//	approve fix-42
//
// Kill it at any time, and start it again: every task goes on, and no step is repeated.
// An approved task's agent may run any command, as you.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"

	"github.com/agentruntime/agentruntime"
)

func main() {
	b := &board{out: log.New(os.Stdout, "", 0)}
	dir := flag.String("dir", "board", "folder of the database and the worktrees")
	flag.StringVar(&b.repo, "repo", ".", "git repository to work on")
	flag.StringVar(&b.worker, "worker", "claude", "agent that plans and works")
	flag.StringVar(&b.reviewer, "reviewer", "codex", "agent that reviews")
	flag.Uint64Var(&b.budget, "budget", 5_000_000, "tokens for each tenant")
	flag.Parse()
	if err := serve(b, *dir); err != nil {
		log.Fatal(err)
	}
}

func serve(b *board, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// Without Env, an agent gets none of this process's keys.
	config := agentruntime.Config{Dir: dir, Env: os.Environ()}
	b.configure(&config)
	rt, err := agentruntime.Open(ctx, config)
	if err != nil {
		return err
	}
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if err := b.command(ctx, rt, lines.Text()); err != nil {
				log.Print(err)
			}
		}
	}()
	return errors.Join(b.follow(ctx, rt), rt.Close(context.Background()))
}
