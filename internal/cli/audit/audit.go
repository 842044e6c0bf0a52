// Package audit is the command that finds the running containers which may still have old content.
package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/audit"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
)

// minPause is the least time between two looks. A look that takes longer is followed by a pause as long as itself.
const minPause = time.Second

// Options are those of restamp audit.
type Options struct {
	flags   *query.Flags
	printer printer.Printer
	wait    bool
	timeout time.Duration

	// progress gets a line whenever what --wait waits for changes.
	progress     printer.Printer
	timeoutGiven bool
	reader       *cluster.Reader
	targets      []cluster.Target
}

// NewCommand returns restamp audit.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{flags: query.NewFlags(program)}
	cmd := &cobra.Command{
		Use:   "audit [" + strings.Trim(query.Usage, "()") + "]",
		Short: "Find the running containers that may have old config, and exit with 1 if there are any",
		Long: `Find the running containers that may still have old content of a ConfigMap or Secret.
A source stands for all the pods that consume it, and a workload or pod for all that
it consumes. With no name, it surveys the namespace, or with -A the cluster.

It goes by pods, whoever owns them, and needs nothing installed. It only reads, and
asks for no more than the metadata of ConfigMaps and Secrets. It exits with 0 only if
every container is fresh, and it could read all that it needs.`,
		Example: program.Examples(
			"audit -A",
			"audit secret/db -n shop --wait --timeout 10m",
			"audit deploy/web pod/debug -o json",
		),
		ValidArgsFunction: o.flags.CompleteNames(query.SourceKinds()...),
		RunE:              o.runWithinTimeout,
	}
	o.flags.AddTo(cmd)
	o.flags.AddAllNamespacesTo(cmd)
	o.flags.AddSelectionTo(cmd)
	o.printer.AddFlagTo(cmd)
	cmd.Flags().BoolVar(&o.wait, "wait", false, "look again until every container is fresh")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 15*time.Minute, "how long --wait may take; 0 looks once")
	return cmd
}

// runWithinTimeout bounds all three steps, since connecting can hang too.
func (o *Options) runWithinTimeout(cmd *cobra.Command, args []string) error {
	if o.waits() {
		ctx, cancel := context.WithTimeout(cmd.Context(), o.timeout)
		defer cancel()
		cmd.SetContext(ctx)
	}
	err := query.RunE(o)(cmd, args)
	if err != nil && errors.Is(cmd.Context().Err(), context.DeadlineExceeded) {
		return fmt.Errorf("timed out after %v: %w", o.timeout, err)
	}
	return err
}

func (o *Options) waits() bool { return o.wait && o.timeout > 0 }

// Complete connects, and resolves the arguments.
func (o *Options) Complete(cmd *cobra.Command, args []string) (err error) {
	o.printer.Out = cmd.OutOrStdout()
	o.progress.Out = cmd.ErrOrStderr()
	o.timeoutGiven = cmd.Flags().Changed("timeout")
	if o.reader, err = o.flags.ConnectReadOnly(cmd.Context()); err != nil {
		return err
	}
	parse := func(ctx context.Context, arg string) (cluster.Target, error) { return parseTarget(ctx, o.reader, arg) }
	selection, err := o.flags.Resolve(cmd, args, o.reader, parse)
	if err != nil {
		return err
	}
	o.targets, err = targetsOf(cmd.Context(), o.reader, selection)
	return err
}

// Validate refuses what no audit can answer.
func (o *Options) Validate() error {
	switch {
	case o.timeoutGiven && !o.wait:
		return errors.New("--timeout needs --wait")
	case o.timeout < 0:
		return errors.New("--timeout must not be negative")
	case len(o.targets) > 0 && !o.targets[0].Implied && o.flags.AllNamespaces():
		return errors.New("-A takes no names, since a pod consumes only the sources of its own namespace: use -n NAME")
	}
	return validate(o.targets)
}

// Run prints the last report that it has completed, however a wait has ended.
func (o *Options) Run(ctx context.Context) error {
	if err := mustExist(ctx, o.reader, o.targets); err != nil {
		return err
	}
	report := o.lastReport(ctx)
	if report == nil {
		return fmt.Errorf("it had not looked at every pod: %w", ctx.Err())
	}
	if err := o.printer.Audit(report); err != nil {
		return err
	}
	if !report.Pass {
		return errors.New(shortfall(report))
	}
	return nil
}

// lastReport returns nil if the context ends during the first look.
func (o *Options) lastReport(ctx context.Context) (last *audit.Report) {
	shown := ""
	for {
		began := time.Now()
		l := newLook(o.reader, o.targets, o.flags.AllNamespaces())
		report := l.run(ctx)
		if ctx.Err() != nil {
			return last
		}
		last = report
		if report.Pass || !o.waits() || l.lacksRight(report) {
			return last
		}

		if line := shortfall(report); line != shown {
			shown = line
			o.progress.Linef("waiting: %s", line)
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(max(minPause, time.Since(began))):
		}
	}
}

// shortfall says in one line why a report is no pass.
func shortfall(r *audit.Report) string {
	s := r.Summary
	if behind := s.Workloads - s.Fresh - s.Unchecked; behind > 0 {
		return fmt.Sprintf("%d of %d workloads may have old config", behind, s.Workloads)
	}
	return "could not check " + r.Unchecked[0]
}
