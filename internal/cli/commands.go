package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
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
	return []*cobra.Command{newStatusCommand(program), newExplainCommand(program), newWaitCommand(program), newDoctorCommand(program)}
}

func newStatusCommand(program Program) *cobra.Command {
	q := query{program: program}
	var bySource bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the workloads that have opted in, with their sources and state",
		Example: examples(program.Name, "status -n shop", "status -A --by-source"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			status, err := in.Status(cmd.Context(), q.narrowedTo(in.Home))
			if err != nil {
				return err
			}
			if bySource {
				return q.print(cmd, status.BySource())
			}
			return q.print(cmd, status)
		},
	}
	q.addTo(cmd)
	q.addAllNamespacesTo(cmd)
	cmd.Flags().BoolVar(&bySource, "by-source", false, "list each source with the workloads that depend on it")
	return cmd
}

func newExplainCommand(program Program) *cobra.Command {
	q := query{program: program}
	cmd := &cobra.Command{
		Use:     "explain KIND/NAME",
		Short:   "Say what rolls a workload, what does not, and how to mend that",
		Example: examples(program.Name, "explain deploy/web", "explain statefulset db -n shop"),
		RunE: func(cmd *cobra.Command, args []string) error {
			words := strings.Split(strings.Join(args, "/"), "/")
			if len(words) != 2 || slices.Contains(words, "") {
				return errors.New("name one workload as KIND/NAME, such as deploy/web")
			}
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			explanation, err := in.Explain(cmd.Context(), words[0], words[1])
			if err != nil {
				return err
			}
			return q.print(cmd, explanation)
		},
	}
	q.addTo(cmd)
	return cmd
}

func newDoctorCommand(program Program) *cobra.Command {
	q := query{program: program}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and exit with 1 on a fault",
		Long: `Check restamp's replicas, certificate, admission, rights and leader, and look for
shards that overlap and for what Reloader or Wave has left behind. It changes nothing.

It looks at the whole cluster. With -n it looks at that namespace, and at the
installations that serve it or live in it. It exits with 1 on a fault.`,
		Example: examples(program.Name, "doctor", "doctor -n shop -o json"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			diagnosis, err := in.Diagnose(cmd.Context(), q.narrowedTo(q.namespace))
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
	q.addAllNamespacesTo(cmd)
	return cmd
}

// examples spells command lines under the name that the program was called by.
func examples(program string, lines ...string) string {
	return "  " + program + " " + strings.Join(lines, "\n  "+program+" ")
}
