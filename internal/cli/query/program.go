package query

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
)

// A Program is what the commands need to know of the one that they are part of.
type Program struct {
	// Name is what it was called by, such as "kubectl restamp".
	Name      string
	Version   string
	ParseArgs cluster.ArgsParser
}

// Examples spells command lines under the name that the program was called by.
func (p Program) Examples(lines ...string) string {
	prefix := "  " + p.Name + " "
	return prefix + strings.Join(lines, "\n"+prefix)
}

// Options are those of one command.
type Options interface {
	// Complete connects, and resolves the arguments.
	Complete(cmd *cobra.Command, args []string) error
	Validate() error
	Run(ctx context.Context) error
}

// RunE takes the options through their three steps.
func RunE(o Options) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := o.Complete(cmd, args); err != nil {
			return err
		}
		if err := o.Validate(); err != nil {
			return err
		}
		return o.Run(cmd.Context())
	}
}
