package hold

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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
	o := &Options{}
	cmd := &cobra.Command{
		Use:   "hold " + query.Usage,
		Short: "Keep rollouts for later, on a workload, a source or a namespace",
		Long: `Keep rollouts for later: a workload's, those for a change of a ConfigMap or
Secret, or all in a namespace. A hold on restamp's own namespace holds everything.
Unlike one from kubectl annotate, this hold outlasts Flux's cleanup.

A hold stops no rollout that has started. To take those back too, use undo.`,
		Example: program.Examples(
			`hold deploy/web --reason "incident 212"`,
			"hold secret/db --until 2h",
			"hold namespace/shop --until 2027-01-04",
		),
		RunE: query.RunE(o),
	}
	o.addFlagsTo(cmd, program)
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
	before, err := o.Reader.Meta(ctx, target)
	if err != nil {
		return err
	}
	after, err := Set(ctx, o.Reader, target, before.UID, setting.Hold{Reason: o.reason, Until: o.until})
	if err != nil {
		return err
	}

	rule := setting.Rule{Policy: setting.PolicyOf(after), Namespace: target.Namespace, Kind: target.Kind, Name: after.Name}
	for _, hold := range inspect.HoldsOf([]setting.Rule{rule}, o.Reader.Now, o.Reader.Installations.Known...) {
		o.Printer.Linef("%s %s", target.Local(), hold.Effect())
		o.nameRolloutsThatGoOn(ctx, target, hold.Everywhere)
	}
	o.warnOfOtherAppliers(before, "may set it back")
	if warning := inspect.HoldWillBeErased(after); warning != "" {
		o.Printer.Linef("  %s", warning)
	}
	return nil
}

// nameRolloutsThatGoOn keeps a hold from passing for a stop.
func (o *Options) nameRolloutsThatGoOn(ctx context.Context, target cluster.Target, everywhere bool) {
	affected := cluster.Selection{Namespace: target.Namespace, Labels: labels.Everything()}
	switch {
	case everywhere:
		affected.Namespace = metav1.NamespaceAll
	case target.IsNamespace():
		affected.Namespace = target.Name.Name
	default:
		// It is no error if nothing depends on it.
		target.Implied = true
		affected.Targets = []cluster.Target{target}
	}
	found, err := o.Reader.Find(ctx, affected)
	if err != nil {
		o.Printer.Linef("  a rollout that has started goes on, and there is no telling if one has: %s", cluster.Why(err))
	}

	var started []inspect.Name
	for _, s := range found {
		if inspect.IsRollingFor(s, affected.Sources(), o.Reader.Now) {
			started = append(started, s.Name())
		}
	}
	if len(started) == 0 {
		return
	}
	o.Printer.Linef("  but these rollouts have started, and go on: %s", inspect.JoinNames(started, affected.Namespace))
	subject := target.Name
	if target.IsNamespace() {
		subject = started[0]
	}
	o.Printer.Linef("  to stop and go back: %s", inspect.Restamp(subject, "undo"))
}
