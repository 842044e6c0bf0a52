// Package undo is the command that stops a change, and takes back the rollouts for it.
package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/hold"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/setting"
)

// holdDelay is ample for a new hold to reach the watcher.
const holdDelay = time.Second

// Options are those of restamp undo.
type Options struct {
	query.Selected
	dryRun bool
	reason string
	// takenBack are the workloads that have gone back, which none does twice.
	takenBack sets.Set[inspect.Name]
}

// NewCommand returns restamp undo.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{takenBack: sets.New[inspect.Name]()}
	cmd := &cobra.Command{
		Use:   "undo " + query.Usage,
		Short: "Stop a change, and take back the rollouts for it",
		Long: `For a ConfigMap or Secret, hold it, and take back every dependent that has rolled,
or is rolling, for its last change. For a workload, take back restamp's last rollout.

It never undoes a release, and never writes to a source's data. So restore the
source afterwards, and then release it.`,
		Example: program.Examples("undo cm/shared --dry-run", "undo cm/shared", "undo deploy/web"),
		RunE:    query.RunE(o),
	}
	o.AddFlagsTo(cmd, program)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "print what it would do, and change nothing")
	cmd.Flags().StringVar(&o.reason, "reason", "restamp undo", "why, for those who meet the hold")
	return cmd
}

// Run goes on after an error, so that one workload's trouble leaves no other rolling.
func (o *Options) Run(ctx context.Context) error {
	targets, err := o.Reader.Objects(ctx, o.Selection)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(targets, func(t cluster.Target) bool { return t.Implied && t.IsSource() }) {
		// A manifest's workloads go back only for its sources.
		targets = slices.DeleteFunc(targets, func(t cluster.Target) bool { return t.Implied && t.IsWorkload() })
	}

	var failures []error
	for _, target := range targets {
		o.Reader.Refresh()
		if target.IsSource() {
			failures = append(failures, o.undoSource(ctx, target))
		} else {
			failures = append(failures, o.undoWorkload(ctx, target))
		}
	}
	for _, note := range o.Reader.Unchecked.Notes() {
		o.Printer.Linef("not checked: %s", note)
	}
	if o.dryRun {
		o.Printer.Linef("This was a dry run, so nothing has changed.")
	}
	return errors.Join(failures...)
}

func (o *Options) undoWorkload(ctx context.Context, target cluster.Target) error {
	named, err := o.Reader.Get(ctx, target)
	if err != nil {
		return err
	}
	holder, err := o.Reader.Holder(ctx, named)
	if err != nil {
		return err
	}
	plan := o.Reader.PlanUndo(ctx, inspect.DescribedWorkload{Standing: holder}, nil)
	if !o.Selection.Has(target.Name) || target.Implied {
		// Among many, one that restamp has not rolled is nothing to complain of.
		plan.Refused = plan.Refused && !holder.Record().LastRollout().At.IsZero()
	}
	o.print(plan)
	return o.carryOut(ctx, []inspect.UndoPlan{plan})
}

func (o *Options) undoSource(ctx context.Context, source cluster.Target) error {
	all, plans, err := o.plan(ctx, source)
	if err != nil {
		return err
	}
	name := source.From(o.Selection.Namespace)
	if all.Object == nil {
		o.Printer.Linef("%s cannot be held, since it is missing or you may not read it", name)
	} else {
		o.Printer.Linef("%s gets a hold, so that no further rollout starts for it", name)
		if warning := inspect.HoldWillBeErased(all.Object); warning != "" {
			o.Printer.Linef("  but %s", warning)
		}
	}
	o.print(plans...)
	if o.dryRun {
		return o.carryOut(ctx, plans)
	}

	// Going back helps even where the hold fails.
	err = errors.Join(o.hold(ctx, source, all), o.carryOut(ctx, plans), o.undoLatecomers(ctx, source))
	o.Printer.Linef("Next, restore %s, and then run: %s", name, inspect.Restamp(source.Name, "release"))
	return err
}

func (o *Options) plan(ctx context.Context, source cluster.Target) (inspect.Dependents, []inspect.UndoPlan, error) {
	all, err := o.Reader.Dependents(ctx, source)
	if err != nil {
		return all, nil, err
	}
	o.Reader.ConfirmAll(ctx, all)
	change := all.LastChange()
	var plans []inspect.UndoPlan
	for _, w := range all.Workloads {
		plans = append(plans, o.Reader.PlanUndo(ctx, w, change))
	}
	slices.SortFunc(plans, func(a, b inspect.UndoPlan) int { return a.Compare(b.Name) })
	return all, plans, nil
}

// hold keeps one that is there, unless it would end by itself.
func (o *Options) hold(ctx context.Context, source cluster.Target, all inspect.Dependents) error {
	if all.Object == nil {
		return fmt.Errorf("%s is not held", source.Local())
	}
	if present := setting.HoldOf(all.Object); present != nil && present.Until.IsZero() && !present.Fragile {
		return nil
	}
	if _, err := hold.Set(ctx, o.Reader, source, all.Object.UID, setting.Hold{Reason: o.reason}); err != nil {
		return fmt.Errorf("%s is not held: %w", source.Local(), err)
	}
	return nil
}

// undoLatecomers is for the rollouts that started before the watcher knew of the hold.
func (o *Options) undoLatecomers(ctx context.Context, source cluster.Target) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(holdDelay):
	}
	o.Reader.Refresh()
	_, plans, err := o.plan(ctx, source)
	plans = slices.DeleteFunc(plans, func(p inspect.UndoPlan) bool { return p.To == nil || o.takenBack.Has(p.Name) })
	o.print(plans...)
	return errors.Join(err, o.carryOut(ctx, plans))
}

func (o *Options) print(plans ...inspect.UndoPlan) {
	for _, plan := range plans {
		o.Printer.Linef("%s %s", plan.From(o.Selection.Namespace), plan.Summary())
	}
}

func (o *Options) carryOut(ctx context.Context, plans []inspect.UndoPlan) error {
	var failures []error
	var refused []inspect.Name
	for _, plan := range plans {
		switch {
		case plan.Refused:
			refused = append(refused, plan.Name)
		case plan.To != nil && !o.dryRun && !o.takenBack.Has(plan.Name):
			if err := o.goBack(ctx, plan); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", plan.From(o.Selection.Namespace), err))
			}
		}
	}
	if len(refused) > 0 {
		failures = append(failures, fmt.Errorf("not taken back: %s", inspect.JoinNames(refused, o.Selection.Namespace)))
	}
	return errors.Join(failures...)
}

func (o *Options) goBack(ctx context.Context, plan inspect.UndoPlan) error {
	admitted, err := o.Reader.GoBack(ctx, plan.Object, plan.To)
	if err != nil {
		return err
	}
	o.takenBack.Insert(plan.Name)
	want := plan.To.Template.Annotations[api.HashAnnotation]
	record, _ := admitted.Record()
	switch {
	case string(admitted.Stamp().Hash) != want:
		return errors.New("it has not gone back, since its pod template has just changed or restamp is an older version")
	case record == nil || record.Hash != admitted.Stamp().Hash:
		return errors.New("it has gone back, but restamp's webhook did not see that, so hold it: " +
			string(inspect.Restamp(plan.Name, "hold")))
	}
	return nil
}
