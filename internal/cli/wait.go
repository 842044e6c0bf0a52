package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

func newWaitCommand(program Program) *cobra.Command {
	q := query{program: program}
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait (KIND/NAME ... | -l SELECTOR)",
		Short: "Wait until the pods have the current config, and exit with 1 if they will not",
		Long: `Wait until the pods of the workloads have the current config. A ConfigMap or Secret
stands for its dependents in the namespace, or with -A in all of them.

It exits with 1, naming the workload, as soon as one has failed, is held, halted or
blocked, or keeps old pods for another reason.`,
		Example:           examples(program.Name, "wait deploy/web", "wait secret/db --timeout 5m", "wait -l team=shop -A"),
		ValidArgsFunction: q.completeNames(sourceKinds()...),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			progress := cmd.OutOrStdout()
			if q.output == jsonOutput {
				progress = cmd.ErrOrStderr()
			}
			w := &waiter{
				deadline: time.Now().Add(timeout),
				show:     func(line string) { fmt.Fprintln(progress, Plain(line)) },
				followed: map[Name]*followed{},
			}
			var err error
			if w.inspector, err = q.inspector(ctx); err == nil {
				w.selection, err = q.selection(ctx, w.inspector, args)
			}
			connected := err == nil
			if connected {
				err = w.run(ctx)
			}
			if errors.Is(err, errTimedOut) || err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = w.timedOut(timeout)
			}
			if connected && q.output == jsonOutput {
				err = errors.Join(err, q.print(cmd, &Status{Format: format, Workloads: nonNil(w.latest), Unchecked: w.skipped()}))
			}
			return err
		},
	}
	q.addTo(cmd)
	q.addAllNamespacesTo(cmd)
	q.addOutputTo(cmd)
	q.addSelectorTo(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 15*time.Minute, "how long the whole command may take; 0 looks once")
	return cmd
}
