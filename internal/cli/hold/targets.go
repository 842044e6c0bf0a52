// Package hold has the commands that set and lift holds: hold and release.
package hold

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/setting"
)

// targetOptions say which objects to hold or release. A source is meant itself, and not its dependents.
type targetOptions struct {
	flags   *query.Flags
	printer printer.Printer

	reader    *cluster.Reader
	selection cluster.Selection
}

func (o *targetOptions) addFlagsTo(cmd *cobra.Command) {
	o.flags.AddTo(cmd)
	o.flags.AddSelectionTo(cmd)
	cmd.ValidArgsFunction = o.flags.CompleteNames(append(query.SourceKinds(), setting.NamespaceKind)...)
}

// Complete connects, and resolves the arguments.
func (o *targetOptions) Complete(cmd *cobra.Command, args []string) (err error) {
	o.printer.Out = cmd.OutOrStdout()
	o.reader, o.selection, err = o.flags.Select(cmd, args)
	return err
}

// Validate wants some selection.
func (o *targetOptions) Validate() error { return o.selection.Require() }

// each goes on after an error, so that one mistyped name leaves no other object unheld.
func (o *targetOptions) each(ctx context.Context, act func(context.Context, cluster.Target) error) error {
	targets, err := o.reader.Objects(ctx, o.selection)
	if err != nil {
		return err
	}
	var failures []error
	for _, target := range targets {
		if err := act(ctx, target); !apierrors.IsNotFound(err) || !target.MayHaveEnded() {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
