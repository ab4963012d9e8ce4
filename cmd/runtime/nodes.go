package main

import "github.com/spf13/cobra"

func (a *app) nodesVerb() *cobra.Command { return &cobra.Command{Use: "nodes", Hidden: true} }
