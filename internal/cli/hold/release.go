package hold

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/setting"
)

// ReleaseOptions are those of restamp release.
type ReleaseOptions struct{ targetOptions }

// NewReleaseCommand returns restamp release.
func NewReleaseCommand(program query.Program) *cobra.Command {
	o := &ReleaseOptions{}
	cmd := &cobra.Command{
		Use:     "release " + query.Usage,
		Short:   "Lift a hold, so that the rollouts that waited for it start",
		Example: program.Examples("release deploy/web", "release namespace/shop"),
		RunE:    query.RunE(o),
	}
	o.addFlagsTo(cmd, program)
	return cmd
}

// Run lifts the holds.
func (o *ReleaseOptions) Run(ctx context.Context) error { return o.each(ctx, o.release) }

// release removes whatever looks like a hold.
func (o *ReleaseOptions) release(ctx context.Context, target cluster.Target) error {
	before, err := o.Reader.Meta(ctx, target)
	if err != nil {
		return err
	}
	if _, err := removeHoldKeys(ctx, o.Reader, target, before, nil); err != nil {
		return err
	}
	if setting.HoldOf(before) == nil {
		o.Printer.Linef("%s had no hold", target.Local())
	} else {
		o.Printer.Linef("%s is released", target.Local())
		o.warnOfOtherAppliers(before, "may bring it back")
	}
	if target.IsWorkload() {
		return o.nameRemainingHolds(ctx, target)
	}
	return nil
}

func (o *ReleaseOptions) nameRemainingHolds(ctx context.Context, target cluster.Target) error {
	o.Reader.Refresh()
	standing, err := o.Reader.Get(ctx, target)
	if err != nil {
		return err
	}
	for _, hold := range o.Reader.Describe(ctx, standing).Holds {
		o.Printer.Linef("  but %s still %s", hold.From(target.Namespace), hold.Effect())
	}
	return ctx.Err()
}
