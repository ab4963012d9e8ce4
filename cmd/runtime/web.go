package main

import "github.com/spf13/cobra"

func (a *app) webVerb() *cobra.Command { return &cobra.Command{Use: "web", Hidden: true} }
