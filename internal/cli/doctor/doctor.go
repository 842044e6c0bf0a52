// Package doctor is the command that checks the installations, and the workloads that they serve.
package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/migration"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

// Options are those of restamp doctor.
type Options struct {
	flags   *query.Flags
	printer printer.Printer
	from    peerFlag

	reader *cluster.Reader
}

// NewCommand returns restamp doctor.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{flags: query.NewFlags(program)}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and exit with 1 on a fault",
		Long: `Check restamp's replicas, certificate, admission, rights and leader, and look for
holds, shards that overlap, and what Reloader or Wave has left. It changes nothing.

It looks at the whole cluster. With -n it looks at that namespace, and at the
installations that serve it or live in it. It exits with 1 on a fault.

With --from, it needs no installation. It lists the workloads for which restamp
would differ from that tool, and prints the chart values that match its flags.
Then -n says where the tool runs.`,
		Example: program.Examples("doctor", "doctor -n shop -o json", "doctor --from reloader"),
		Args:    cobra.NoArgs,
		RunE:    query.RunE(o),
	}
	o.flags.AddTo(cmd)
	o.flags.AddAllNamespacesTo(cmd)
	o.printer.AddFlagTo(cmd)
	cmd.Flags().Var(&o.from, "from", "report on a migration from reloader or wave")
	return cmd
}

// Complete connects.
func (o *Options) Complete(cmd *cobra.Command, _ []string) (err error) {
	o.printer.Out = cmd.OutOrStdout()
	o.reader, err = o.flags.Connect(cmd.Context())
	return err
}

// Validate has nothing to refuse, since each flag checks itself.
func (*Options) Validate() error { return nil }

// Run prints the diagnosis, and fails if it has a fault.
func (o *Options) Run(ctx context.Context) error {
	diagnosis, err := o.diagnose(ctx)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, note := range o.reader.Unchecked.Notes() {
		diagnosis.Add("access", inspect.Unchecked.Checkf("%s", note))
	}
	if err := o.printer.Diagnosis(diagnosis); err != nil {
		return err
	}
	if diagnosis.Count(inspect.Fault) > 0 {
		return errors.New("doctor found a fault")
	}
	return nil
}

func (o *Options) diagnose(ctx context.Context) (*inspect.Diagnosis, error) {
	namespace := o.flags.GivenNamespace()
	if o.from != "" {
		return migration.Report(ctx, o.reader, inspect.Peer(o.from), namespace)
	}
	installations := o.installationsFor(ctx, namespace)
	diagnosis := &inspect.Diagnosis{Format: inspect.Format}
	diagnosis.Checks = append(
		checkInstallations(ctx, o.reader, installations, namespace),
		checkWorkloads(ctx, o.reader, installations, namespace)...,
	)
	return diagnosis, nil
}

// installationsFor lists those that serve the namespace or live in it. The empty namespace has them all.
func (o *Options) installationsFor(ctx context.Context, namespace string) []*inspect.Installation {
	var found []*inspect.Installation
	for _, installation := range o.reader.Installations.Known {
		livesThere := installation.Deployment != nil && installation.Deployment.Namespace == namespace
		if namespace == "" || livesThere || o.reader.Serves(ctx, installation, namespace) {
			found = append(found, installation)
		}
	}
	return found
}

// A peerFlag is the value of --from.
type peerFlag inspect.Peer

func (*peerFlag) Type() string     { return "tool" }
func (f *peerFlag) String() string { return string(*f) }

func (f *peerFlag) Set(text string) error {
	for _, peer := range []inspect.Peer{inspect.Reloader, inspect.Wave} {
		if strings.EqualFold(text, string(peer)) {
			*f = peerFlag(peer)
			return nil
		}
	}
	return errors.New("write reloader or wave")
}
