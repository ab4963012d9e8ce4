package main

import "github.com/spf13/cobra"

func (a *app) backupVerb() *cobra.Command { return &cobra.Command{Use: "backup", Hidden: true} }
