// Package wait is the command that waits until the pods of workloads have the current config.
package wait

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

const pollInterval = time.Second

var errTimedOut = errors.New("timed out")

// Options are those of restamp wait.
type Options struct {
	flags   *query.Flags
	printer printer.Printer
	timeout time.Duration

	// progress gets each change of state, and shown has the last line that it got for each workload.
	progress printer.Printer
	shown    map[inspect.Name]string
	// notes gets what was not checked.
	notes    printer.Printer
	deadline time.Time
	poller   poller
}

// NewCommand returns restamp wait.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{flags: query.NewFlags(program), shown: map[inspect.Name]string{}}
	cmd := &cobra.Command{
		Use:   "wait " + query.Usage,
		Short: "Wait until the pods have the current config, and exit with 1 if they will not",
		Long: `Wait until the pods of the workloads have the current config. A ConfigMap or Secret
stands for its dependents in the namespace, or with -A in all of them.

It exits with 1, naming the workload, as soon as one has failed, waits for something
that will not come in time, or keeps old pods for another reason.`,
		Example:           program.Examples("wait deploy/web", "wait secret/db --timeout 5m", "wait -f manifests/"),
		ValidArgsFunction: o.flags.CompleteNames(query.SourceKinds()...),
		RunE:              o.runWithinTimeout,
	}
	o.flags.AddTo(cmd)
	o.flags.AddAllNamespacesTo(cmd)
	o.flags.AddSelectionTo(cmd)
	o.printer.AddFlagTo(cmd)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 15*time.Minute, "how long the whole command may take; 0 looks once")
	return cmd
}

// runWithinTimeout bounds all three steps, since connecting can hang too.
func (o *Options) runWithinTimeout(cmd *cobra.Command, args []string) error {
	o.deadline = time.Now().Add(o.timeout)
	if o.timeout > 0 {
		ctx, cancel := context.WithDeadline(cmd.Context(), o.deadline)
		defer cancel()
		cmd.SetContext(ctx)
	}
	err := query.RunE(o)(cmd, args)
	cutShort := err != nil && errors.Is(cmd.Context().Err(), context.DeadlineExceeded)
	if cutShort || errors.Is(err, errTimedOut) {
		return o.timeoutError()
	}
	return err
}

// Complete connects, and resolves the arguments.
func (o *Options) Complete(cmd *cobra.Command, args []string) error {
	o.printer.Out = cmd.OutOrStdout()
	o.progress.Out = cmd.OutOrStdout()
	o.notes.Out = cmd.ErrOrStderr()
	if o.printer.Format == printer.JSON {
		o.progress.Out = cmd.ErrOrStderr()
	}
	reader, selection, err := o.flags.Select(cmd, args)
	o.poller = poller{reader: reader, selection: selection, looks: map[inspect.Name]*look{}}
	return err
}

// Validate wants some selection.
func (o *Options) Validate() error { return o.poller.selection.RequireValid() }

// Run waits. With -o json it then prints the last status, however the wait has ended.
func (o *Options) Run(ctx context.Context) error {
	for _, target := range o.poller.selection.Targets {
		if target.IsSource() && !target.Implied {
			o.poller.reader.NoteOtherConsumers(target)
		}
	}
	err := o.wait(ctx)
	if o.printer.Format != printer.JSON {
		for _, note := range o.poller.reader.Unchecked.Notes() {
			o.notes.Linef("Not checked: %s", note)
		}
		return err
	}
	status := &inspect.Status{
		Format:    inspect.Format,
		Workloads: []inspect.Workload{},
		Unchecked: o.poller.reader.Unchecked.Notes(),
	}
	for _, d := range o.poller.latest {
		status.Workloads = append(status.Workloads, d.Workload)
	}
	return errors.Join(err, o.printer.Status(status))
}

func (o *Options) wait(ctx context.Context) error {
	afresh := true
	for {
		if err := o.poller.poll(ctx, afresh); err != nil {
			return err
		}
		o.showChanges()
		stuck := o.summaries(func(d inspect.Description) bool { return o.isStuck(ctx, d) })
		over := len(stuck) > 0 || len(o.summaries(notCurrent)) == 0
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case over && !afresh:
			// Only a fresh look at every workload can end the wait.
			afresh = true
			continue
		case over && o.poller.sawWriteJustNow() && time.Until(o.deadline) >= 2*pollInterval:
			// The watcher's answer to that write may change the outcome either way.
		case len(stuck) > 0:
			return errors.New(strings.Join(stuck, "; "))
		case over:
			return nil
		case time.Now().After(o.deadline):
			return errTimedOut
		}

		afresh = false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (o *Options) showChanges() {
	for _, d := range o.poller.latest {
		if line := d.Summary(o.poller.selection.Namespace); o.shown[d.Name] != line {
			o.shown[d.Name] = line
			o.progress.Linef("%s", line)
		}
	}
}

// summaries has a line for each workload that matches, as of the last poll.
func (o *Options) summaries(match func(inspect.Description) bool) []string {
	var lines []string
	for _, d := range o.poller.latest {
		if match(d) {
			lines = append(lines, d.Summary(o.poller.selection.Namespace))
		}
	}
	return lines
}

func notCurrent(d inspect.Description) bool { return d.State != inspect.Current }

func (o *Options) timeoutError() error {
	waiting := o.summaries(notCurrent)
	if len(waiting) == 0 {
		return fmt.Errorf("timed out after %v, before it had looked at every workload", o.timeout)
	}
	return fmt.Errorf("timed out after %v: %s", o.timeout, advice.Names(waiting))
}
