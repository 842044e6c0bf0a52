// Package hold has the commands that set and lift holds: hold and release.
package hold

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/setting"
)

// targetOptions say which objects to hold or release. A source is meant itself, and not its dependents.
type targetOptions struct {
	query.Selected
}

func (o *targetOptions) addFlagsTo(cmd *cobra.Command, program query.Program) {
	o.AddFlagsTo(cmd, program)
	cmd.ValidArgsFunction = o.Flags.CompleteNames(append(query.SourceKinds(), setting.NamespaceKind)...)
}

// Validate also takes a namespace.
func (o *targetOptions) Validate() error { return o.Selection.Require() }

// each goes on after an error, so that one mistyped name leaves no other object unheld.
func (o *targetOptions) each(ctx context.Context, act func(context.Context, cluster.Target) error) error {
	targets, err := o.Reader.Objects(ctx, o.Selection)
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
