package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/api"
)

// A Program is what the commands need to know of the one that they are part of.
type Program struct {
	// Name is what it was called by, such as "kubectl restamp".
	Name, Version string
	// ParseArgs reads the arguments of restamp run. With none, it gives the defaults.
	ParseArgs func(args []string) (Settings, error)
}

// Commands returns the commands for people.
func Commands(program Program) []*cobra.Command {
	return []*cobra.Command{
		newStatusCommand(
			program,
		),
		newExplainCommand(program),
		newWaitCommand(program),
		newHistoryCommand(program),
		newDiffCommand(program),
		newHoldCommand(program),
		newReleaseCommand(program),
		newRollCommand(program),
		newDoctorCommand(program),
	}
}

func sourceKinds() []string { return []string{api.ConfigMap.String(), api.Secret.String()} }

func newStatusCommand(program Program) *cobra.Command {
	q := query{program: program}
	var (
		bySource, watch bool
		wanted          stateList
	)
	cmd := &cobra.Command{
		Use:   "status [KIND/NAME ... | -l SELECTOR]",
		Short: "List the workloads that have opted in, with their state, and the holds in force",
		Long: `List the workloads that have opted in, with their state, and the holds in force.
A ConfigMap or Secret stands for its dependents. AGE is how long a rollout has
been due, or else how old the pod template is. -o wide adds the sources.`,
		Example: examples(
			program.Name,
			"status -n shop",
			"status -A --state due,failed",
			"status secret/db -w",
			"status --by-source",
		),
		ValidArgsFunction: q.completeNames(sourceKinds()...),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			s, err := q.selection(cmd.Context(), in, args)
			if err != nil {
				return err
			}
			status, err := in.Status(cmd.Context(), s, wanted)
			switch {
			case err != nil:
				return err
			case bySource:
				return q.print(cmd, status.BySource())
			case watch:
				return q.watch(cmd, in, s, wanted, status)
			}
			return q.print(cmd, status)
		},
	}
	q.addTo(cmd)
	q.addOutputTo(cmd)
	q.addAllNamespacesTo(cmd)
	q.addSelectorTo(cmd)
	cmd.Flags().BoolVar(&bySource, "by-source", false, "list each source with the workloads that depend on it")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "then print each workload whose state changes")
	cmd.Flags().Var(&wanted, "state", "list only the workloads in these states")
	completeFlag(cmd, "state", completeFrom(states()))
	cmd.MarkFlagsMutuallyExclusive("by-source", "watch")
	return cmd
}

type stateList []State

func (*stateList) Type() string     { return "states" }
func (l *stateList) String() string { return strings.Trim(fmt.Sprint([]State(*l)), "[]") }

func (l *stateList) Set(text string) error {
	for _, name := range api.ParseList(strings.ToLower(text)) {
		if !slices.Contains(states(), State(name)) {
			return fmt.Errorf("the states are %s", new(stateList(states())))
		}
		*l = append(*l, State(name))
	}
	return nil
}

func newExplainCommand(program Program) *cobra.Command {
	q := query{program: program}
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME",
		Short: "Say what rolls a workload and how to mend it, or what an edit of a source would roll",
		Long: `For a workload, say what rolls it, what does not, and how to mend that.
For a ConfigMap or Secret, say who would roll for which key, and who would wait.`,
		Example: examples(
			program.Name,
			"explain deploy/web",
			"explain statefulset db -n shop",
			"explain secret/db",
		),
		ValidArgsFunction: q.completeNames(sourceKinds()...),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			var answer report
			switch targets, err := in.targets(cmd.Context(), args); {
			case err != nil:
				return err
			case len(targets) != 1 || targets[0].Kind == api.NamespaceKind:
				return errors.New("name one workload or source as KIND/NAME, such as deploy/web or secret/db")
			case targets[0].isSource():
				if answer, err = in.Preview(cmd.Context(), targets[0].ref()); err != nil {
					return err
				}
			default:
				if answer, err = in.Explain(cmd.Context(), targets[0]); err != nil {
					return err
				}
			}
			return q.print(cmd, answer)
		},
	}
	q.addTo(cmd)
	q.addOutputTo(cmd)
	return cmd
}

func newDoctorCommand(program Program) *cobra.Command {
	q := query{program: program}
	var from peer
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
		Example: examples(program.Name, "doctor", "doctor -n shop -o json", "doctor --from reloader"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			var diagnosis *Diagnosis
			if namespace := q.narrowedTo(q.namespace); from == "" {
				diagnosis, err = in.Diagnose(cmd.Context(), namespace)
			} else {
				diagnosis, err = in.Migrate(cmd.Context(), from, namespace)
			}
			if err != nil {
				return err
			}
			if err := q.print(cmd, diagnosis); err != nil {
				return err
			}
			if diagnosis.Count(Fault) > 0 {
				return errors.New("doctor found a fault")
			}
			return nil
		},
	}
	q.addTo(cmd)
	q.addOutputTo(cmd)
	q.addAllNamespacesTo(cmd)
	cmd.Flags().Var(&from, "from", "report on a migration from reloader or wave")
	return cmd
}

// examples spells command lines under the name that the program was called by.
func examples(program string, lines ...string) string {
	return "  " + program + " " + strings.Join(lines, "\n  "+program+" ")
}
