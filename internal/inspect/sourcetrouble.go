package inspect

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
)

// sourceTroubles are about one use of a source.
func sourceTroubles(f Facts, state source.State, a assessment) []Trouble {
	use := state.Use
	misspelled := advice.Troubles(decide.Troubles{Misspelled: []source.State{state}}, f.View.Namespace, nil)
	troubles := troublesOf(misspelled, Kubectl(SourceName(use.Ref), "edit"))

	// As with Reloader, it is no trouble if a source goes that only one of its lists names.
	entry, _ := use.Find(f.Record(), f.View.Namespace)
	removedFromList := a.Presence == Missing && use.OnlyListed() && entry.Digest != ""
	if decide.IsRootCA(use.Ref) || removedFromList {
		return troubles
	}

	absence := absenceTroubles(f, state, a)
	if len(absence) == 0 && a.Trigger == Unwatched {
		return slices.Concat(unwatchedTroubles(f, state), troubles)
	}
	return slices.Concat(absence, troubles)
}

// absenceTroubles are about a source or key that the workload cannot have.
func absenceTroubles(f Facts, state source.State, a assessment) []Trouble {
	use, home := state.Use, f.View.Namespace
	name, ref := SourceName(use.Ref), use.From(home)
	missing := advice.Troubles(decide.Troubles{Missing: []source.State{state}}, home, nil)
	switch {
	case a.Presence == Withheld:
		message := fmt.Sprintf("%s does not let namespace %s depend on it", ref, home)
		consent := api.AllowNamespacesAnnotation + "=" + strings.Join(slices.Concat(state.Meta.Consent, []string{home}), ",")
		return []Trouble{{advice.SourceMissing, message, Amend(name, f.Sources[use.Ref], "annotate", consent, "--overwrite")}}
	case a.Presence == Incomplete:
		message := ref + " lacks a key, or has it in binaryData where a variable needs text: " +
			"the pods need " + advice.Names(use.Needs.List())
		return []Trouble{{advice.SourceMissing, message, Kubectl(name, "edit")}}
	case a.Presence == Missing && (use.Required || use.Via&source.Include != 0):
		return troublesOf(missing, createSource(use))
	case a.Presence == PresenceUnknown && a.Blocks:
		message := ref + " is missing, or lacks a key that the pods need"
		return []Trouble{{advice.SourceMissing, message, Kubectl(name, "describe")}}
	case a.Presence == PresenceUnknown && a.Basis == FromRecord:
		return troublesOf(missing, Kubectl(name, "describe"))
	}
	return nil
}

func createSource(use source.Use) Command {
	words := []string{"kubectl", "-n", use.Namespace, "create", use.Kind.String()}
	if use.Kind == api.Secret {
		words = append(words, "generic")
	}
	words = append(words, use.Name)
	keys := use.Keys.List()
	if len(keys) == 0 {
		keys = []string{"KEY"}
	}
	for _, key := range keys {
		words = append(words, "--from-literal="+key+"=VALUE")
	}
	return Shell(words...)
}

// unwatchedTroubles say how to have the source watched.
func unwatchedTroubles(f Facts, state source.State) []Trouble {
	watchLabel := labels.Set{api.WatchLabel: "true"}
	selector := watchLabel.AsSelector()
	if f.Installation != nil {
		selector = f.Installation.ConfigSelector
	}

	name, object := SourceName(state.Use.Ref), f.Sources[state.Use.Ref]
	command := Amend(name, object, "edit")
	if selector.Matches(watchLabel) && !selector.Matches(labels.Set{}) {
		command = Amend(name, object, "label", watchLabel.String(), "--overwrite")
	}

	notices := advice.Troubles(decide.Troubles{Unwatched: []source.State{state}}, f.View.Namespace, selector)
	if f.Installation == nil {
		for i := range notices {
			notices[i].Remedy = "unless restamp has a config selector of its own, " + notices[i].Remedy
		}
	}
	return troublesOf(notices, command)
}
