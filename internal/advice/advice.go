// Package advice words what restamp tells people. Admission warnings and Events
// share it, since those who deploy through GitOps see only the latter.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// A Topic is a kind of trouble, and the reason of its Event.
type Topic string

// The topics.
const (
	SourceMissing   Topic = "SourceMissing"
	SourceUnwatched Topic = "SourceUnwatched"
	SourceNewer     Topic = "SourceNewer"
	SourceCached    Topic = "SourceCached"
	PodsStale       Topic = "PodsStale"
	InvalidSetting  Topic = "InvalidSetting"
	Undone          Topic = "RolledBack"
)

// A Notice is one line about one kind of trouble.
type Notice struct {
	Topic Topic
	// Problem stays the same for as long as the trouble does.
	Problem string
	Remedy  string
}

func (n Notice) String() string {
	if n.Remedy == "" {
		return n.Problem
	}
	return n.Problem + ": " + n.Remedy
}

// maxNames keeps a line readable, and within what the API server passes on.
const maxNames = 5

// Names joins the first few names, and counts the rest.
func Names(names []string) string {
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}

// Sources names the sources as a workload in home would.
func Sources(states []source.State, home string) string {
	return list(states, func(s source.State) string { return s.Use.From(home) })
}

func list(states []source.State, name func(source.State) string) string {
	names := make([]string, len(states))
	for i, s := range states {
		names[i] = name(s)
	}
	slices.Sort(names)
	return Names(slices.Compact(names))
}

// Complaints turns complaints about settings into notices.
func Complaints(complaints []string) []Notice {
	var notices []Notice
	for _, complaint := range complaints[:min(len(complaints), setting.MaxComplaints)] {
		notices = append(notices, Notice{Topic: InvalidSetting, Problem: complaint})
	}
	return notices
}

// Troubles words the troubles of a workload in home, under the config selector.
func Troubles(t decide.Troubles, home string, selector labels.Selector) []Notice {
	var complaints []string
	for _, s := range t.Misspelled {
		for _, complaint := range s.Meta.Complaints {
			complaints = append(complaints, s.Use.From(home)+": "+complaint)
		}
	}
	notices := Complaints(slices.Compact(complaints))
	if len(t.Missing) > 0 {
		notices = append(notices, missing(t.Missing, home))
	}
	if len(t.Unwatched) > 0 {
		notices = append(notices, Notice{
			Topic:   SourceUnwatched,
			Problem: "not watched, so a change rolls nothing: " + Sources(t.Unwatched, home),
			Remedy:  howToWatch(t.Unwatched, selector),
		})
	}
	if len(t.Newer) > 0 {
		notices = append(notices, Notice{
			Topic:   SourceNewer,
			Problem: "written after this workload's spec, so its pods may be stale: " + Sources(t.Newer, home),
			Remedy: "run kubectl rollout restart once to be sure " +
				"(under Flux, with --field-manager=" + setting.FluxManager + ")",
		})
	}
	if len(t.InDoubt) > 0 {
		notices = append(notices, Notice{
			Topic:   PodsStale,
			Problem: "some pods started before the last write of " + Sources(t.InDoubt, home) + ", and may have other content",
			Remedy:  "kubectl restamp roll restarts them (" + Names(t.PodsInDoubt) + ")",
		})
	}
	if len(t.Cached) > 0 {
		notices = append(notices, Cached(Sources(t.Cached, home)))
	}
	return notices
}

// Cached is for immutable sources that were deleted and created with other content.
func Cached(sources string) Notice {
	return Notice{
		Topic: SourceCached,
		Problem: "an immutable source was replaced (" + sources + "), and a node gives even its new pods " +
			"the old content for as long as any pod there uses that name",
		Remedy: "no restart helps; give the source a new name, or scale all that use it to zero until their pods " +
			"have gone, or pin it",
	}
}

func missing(states []source.State, home string) Notice {
	remedy := "create what is missing, or correct the reference"
	names := list(states, func(s source.State) string {
		if s.Use.Namespace != home {
			remedy = fmt.Sprintf("create what is missing; a source in another namespace must list %s in its annotation %s, "+
				"and restamp must be allowed to read it",
				home, api.AllowNamespacesAnnotation)
		}
		if s.Presence == source.Present && s.Content.Lacks != "" {
			if s.Use.NeedsText != "" && !strings.Contains(remedy, "binaryData") {
				remedy += "; a variable cannot take a key from binaryData"
			}
			return fmt.Sprintf("key %.100q of %s", s.Content.Lacks, s.Use.From(home))
		}
		return s.Use.From(home)
	})
	return Notice{Topic: SourceMissing, Problem: "missing: " + names, Remedy: remedy}
}

func howToWatch(states []source.State, selector labels.Selector) string {
	how := fmt.Sprintf("make the labels match %q", selector)
	if selector.Matches(labels.Set{api.WatchLabel: "true"}) && !selector.Matches(labels.Set{}) {
		how = "add the label " + api.WatchLabel + "=true"
	}
	var fields []string
	for _, s := range states {
		if field := labelField(s.Meta.Producer); field != "" && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	if len(fields) > 0 {
		how += " (through " + strings.Join(fields, ", ") + ")"
	}
	return how + ", which restarts the pods if the content has changed since they " +
		"started, or set " + api.WatchLabel + "=false if that is intended"
}

// labelField is where a producer takes its Secret's labels from.
func labelField(producer source.Producer) string {
	switch producer {
	case source.CertManager:
		return "the Certificate's spec.secretTemplate.labels"
	case source.ExternalSecrets:
		return "the ExternalSecret's spec.target.template.metadata.labels"
	case source.SealedSecrets:
		return "the SealedSecret's spec.template.metadata.labels"
	default:
		return ""
	}
}
