package main

import "github.com/spf13/cobra"

func (a *app) importVerb() *cobra.Command { return &cobra.Command{Use: "import", Hidden: true} }
