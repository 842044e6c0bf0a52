// Package hold has the commands that set and lift holds: hold and release.
package hold

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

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
	o.flags.AddSelectorTo(cmd)
	cmd.ValidArgsFunction = o.flags.CompleteNames(append(query.SourceKinds(), setting.NamespaceKind)...)
}

// Complete connects, and resolves the arguments.
func (o *targetOptions) Complete(cmd *cobra.Command, args []string) (err error) {
	o.printer.Out = cmd.OutOrStdout()
	o.reader, o.selection, err = o.flags.Select(cmd.Context(), args)
	return err
}

// Validate wants either names or a selector.
func (o *targetOptions) Validate() error {
	hasNames := len(o.selection.Targets) > 0
	hasSelector := !o.selection.Labels.Empty()
	if hasNames == hasSelector {
		return cluster.ErrNamesOrSelector
	}
	return nil
}

// each goes on after an error, so that one mistyped name leaves no other object unheld.
func (o *targetOptions) each(ctx context.Context, act func(context.Context, cluster.Target) error) error {
	targets, err := o.targets(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, target := range targets {
		failures = append(failures, act(ctx, target))
	}
	return errors.Join(failures...)
}

func (o *targetOptions) targets(ctx context.Context) ([]cluster.Target, error) {
	if len(o.selection.Targets) > 0 {
		return o.selection.Targets, nil
	}
	found, err := o.reader.FindSome(ctx, o.selection)
	var targets []cluster.Target
	for _, s := range found {
		targets = append(targets, cluster.WorkloadTarget(s.View.Kind, s.View.Namespace, s.View.Name))
	}
	return targets, err
}
