package query

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The titles of the groups of flags, in the order of the help. A flag that has no group is the command's own.
const (
	own        = "Flags"
	selecting  = "Selecting, as in kubectl"
	connecting = "Connecting, as in kubectl"
)

// groupKey is the annotation of a flag that has the title of its group.
const groupKey = "group"

func newGroup(title string) *pflag.FlagSet { return pflag.NewFlagSet(title, pflag.ContinueOnError) }

func addGroup(cmd *cobra.Command, group *pflag.FlagSet) {
	group.VisitAll(func(flag *pflag.Flag) {
		cobra.CheckErr(group.SetAnnotation(flag.Name, groupKey, []string{group.Name()}))
	})
	cmd.Flags().AddFlagSet(group)
	cmd.SetUsageFunc(printUsage)
}

// printUsage keeps the few flags of a command from getting lost among the twenty that it shares with kubectl.
func printUsage(cmd *cobra.Command) error {
	const width = 100
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, title := range []string{own, selecting, connecting} {
		group := newGroup(title)
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if titleOf(flag) == title {
				group.AddFlag(flag)
			}
		})
		if group.HasFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", title, group.FlagUsagesWrapped(width))
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}

func titleOf(flag *pflag.Flag) string {
	if titles := flag.Annotations[groupKey]; len(titles) > 0 {
		return titles[0]
	}
	return own
}
