package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/setting"
)

// A stateList is the value of --state. An empty one matches every state.
type stateList []inspect.State

func (l *stateList) addFlagTo(cmd *cobra.Command) {
	cmd.Flags().Var(l, "state", "list only the workloads in these states")
	complete := cobra.FixedCompletions(namesOf(inspect.States()), cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("state", complete))
}

func (l *stateList) matches(state inspect.State) bool {
	return len(*l) == 0 || slices.Contains(*l, state)
}

func (*stateList) Type() string     { return "states" }
func (l *stateList) String() string { return strings.Join(namesOf(*l), ",") }

func (l *stateList) Set(text string) error {
	known := namesOf(inspect.States())
	for _, name := range setting.ParseList(strings.ToLower(text)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the states are %s", strings.Join(known, ", "))
		}
		*l = append(*l, inspect.State(name))
	}
	return nil
}

func namesOf(states []inspect.State) []string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	return names
}
