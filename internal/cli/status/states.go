package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/setting"
)

// A stateList is the value of --state. An empty one matches every state.
type stateList []inspect.State

func (l *stateList) addFlagTo(cmd *cobra.Command) {
	cmd.Flags().Var(l, "state", "list only the workloads in these states")
	complete := cobra.FixedCompletions(words(), cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("state", complete))
}

func (l *stateList) matches(state inspect.State) bool {
	return len(*l) == 0 || slices.Contains(*l, state)
}

func (*stateList) Type() string     { return "states" }
func (l *stateList) String() string { return strings.Join(namesOf(*l), ",") }

// Set takes the words of the text, and the values of the JSON.
func (l *stateList) Set(text string) error {
	for _, name := range setting.ParseList(strings.ToLower(text)) {
		other := func(state inspect.State) bool { return name != string(state) && name != state.Word() }
		named := slices.DeleteFunc(inspect.States(), other)
		if len(named) == 0 {
			return fmt.Errorf("the states are %s", strings.Join(words(), ", "))
		}
		*l = append(*l, named...)
	}
	return nil
}

func words() (all []string) {
	for _, state := range inspect.States() {
		all = api.Union(all, []string{state.Word()})
	}
	return all
}

func namesOf(states []inspect.State) []string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	return names
}
