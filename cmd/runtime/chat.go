package main

import "github.com/spf13/cobra"

func (a *app) chatVerb() *cobra.Command { return &cobra.Command{Use: "chat", Hidden: true} }
