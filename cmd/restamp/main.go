// Command restamp rolls workloads when the ConfigMaps and Secrets that they consume change.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	_ "time/tzdata" // Windows name zones, and the image has no files for them.

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process without draining.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand(os.Args[0], os.Args[1:]...).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "restamp:", printer.Plain(strings.Join(strings.Fields(err.Error()), " ")))
		os.Exit(1)
	}
}

// newRootCommand is a kubectl plugin if the program's file is named like one.
func newRootCommand(file string, args ...string) *cobra.Command {
	root := &cobra.Command{
		Use:   "restamp",
		Short: "Roll workloads when the config that they consume changes",
		Long: `restamp rolls a Deployment, StatefulSet or DaemonSet once when a ConfigMap or
Secret that its pods consume changes, and for no other reason.

Install it with its Helm chart. How a workload opts in depends on the chart's values.
This prints the command that fits your installation:

  kubectl restamp explain deployment/NAME`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if strings.HasPrefix(filepath.Base(file), "kubectl_complete-") {
		// kubectl runs a program of this name to complete a plugin's command line.
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args...))
	}
	if strings.HasPrefix(filepath.Base(file), "kubectl") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl restamp"}
		root.CompletionOptions.DisableDefaultCmd = true
	} else {
		root.AddCommand(newRunCommand())
	}
	program := query.Program{Name: root.DisplayName(), Version: buildVersion(), ParseArgs: settingsOf}
	root.AddCommand(cli.Commands(program)...)
	root.AddCommand(newVersionCommand())
	return root
}
