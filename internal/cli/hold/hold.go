package hold

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/setting"
)

// Options are those of restamp hold.
type Options struct {
	targetOptions
	reason    string
	untilText string

	// until is zero for a hold without an end.
	until time.Time
}

// NewCommand returns restamp hold.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{targetOptions: targetOptions{flags: query.NewFlags(program)}}
	cmd := &cobra.Command{
		Use:   "hold (KIND/NAME ... | -l SELECTOR)",
		Short: "Keep rollouts for later, on a workload, a source or a namespace",
		Long: `Keep rollouts for later: a workload's, those for a change of a ConfigMap or
Secret, or all in a namespace. A hold on restamp's own namespace holds everything.
Unlike one from kubectl annotate, this hold outlasts Flux's cleanup.`,
		Example: program.Examples(
			`hold deploy/web --reason "incident 212"`,
			"hold secret/db --until 2h",
			"hold namespace/shop --until 2027-01-04",
		),
		RunE: query.RunE(o),
	}
	o.addFlagsTo(cmd)
	cmd.Flags().StringVar(&o.reason, "reason", "", "why, for those who meet the hold")
	cmd.Flags().StringVar(&o.untilText, "until", "",
		"when the hold ends by itself: a duration, a `time`, or a date, which means the end of that day in UTC")
	return cmd
}

// Complete reads --until, connects, and resolves the arguments.
func (o *Options) Complete(cmd *cobra.Command, args []string) error {
	until, err := parseUntil(o.untilText, time.Now())
	if err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	o.until = until
	return o.targetOptions.Complete(cmd, args)
}

func parseUntil(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	until, err := parseTimeOrDuration(text, now)
	if err != nil {
		return time.Time{}, fmt.Errorf(`%w, or a duration such as "2h"`, err)
	}
	if !until.After(now) {
		return time.Time{}, fmt.Errorf("%s has passed", until.Format(time.RFC3339))
	}
	return until, nil
}

// parseTimeOrDuration rounds the end of a duration up to a whole second, as the annotation has it.
func parseTimeOrDuration(text string, now time.Time) (time.Time, error) {
	if duration, err := setting.ParseDuration(text); err == nil {
		return now.Add(duration + time.Second - 1).UTC().Truncate(time.Second), nil
	}
	return setting.ParseTime(text)
}

// Run sets the holds.
func (o *Options) Run(ctx context.Context) error { return o.each(ctx, o.hold) }

func (o *Options) hold(ctx context.Context, target cluster.Target) error {
	before, err := o.reader.Meta(ctx, target)
	if err != nil {
		return err
	}
	annotations := o.annotations()
	applied, err := o.apply(ctx, target, before.UID, annotations)
	if err != nil {
		return err
	}
	// An earlier hold's end must not cut this one short.
	after, err := o.removeHoldKeys(ctx, target, applied, annotations)
	if err != nil {
		return err
	}

	rule := setting.Rule{Policy: setting.PolicyOf(after), Namespace: target.Namespace, Kind: target.Kind, Name: after.Name}
	for _, hold := range inspect.HoldsOf([]setting.Rule{rule}, o.reader.Now, o.reader.Installations.Known...) {
		o.printer.Linef("%s %s", target.Local(), hold.Effect())
	}
	o.warnOfOtherAppliers(before, "may set it back")
	return nil
}

func (o *Options) annotations() map[string]string {
	annotations := map[string]string{api.HoldAnnotation: "true"}
	if o.reason != "" {
		annotations[api.HoldReasonAnnotation] = o.reason
	}
	if !o.until.IsZero() {
		annotations[api.HoldUntilAnnotation] = o.until.Format(time.RFC3339)
	}
	return annotations
}
