// Package reloader reads Reloader's annotations on a workload.
package reloader

import (
	"slices"
	"strconv"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

const (
	domain      = "reloader.stakater.com/"
	autoKey     = domain + "auto"
	searchKey   = domain + "search"
	strategyKey = domain + "rollout-strategy"
	pauseKey    = "deployment." + domain + "pause-period"

	// Reloader writes these itself.
	lastReloadKey = domain + "last-reloaded-from"
	// PausedAt marks a Deployment that Reloader has paused.
	PausedAt = "deployment." + domain + "paused-at"
)

func typedAutoKey(kind api.SourceKind) string { return kind.String() + "." + domain + "auto" }
func reloadKey(kind api.SourceKind) string    { return kind.String() + "." + domain + "reload" }
func excludeKey(kind api.SourceKind) string   { return kind.Resource() + ".exclude." + domain + "reload" }

// chooserKeys are those that choose among sources of a kind.
func chooserKeys(kind api.SourceKind) []string {
	return []string{autoKey, searchKey, typedAutoKey(kind), reloadKey(kind)}
}

// kinds are those that the annotations are read for. An ignored kind's annotations still opt a workload in.
func kinds(terms workload.Terms) []api.SourceKind {
	return workload.Features{CSI: terms.CSI}.SourceKinds()
}

// A choice is what the annotations say about one kind of source.
type choice struct {
	auto, search bool
	reload       []string
}

// choiceOf reads the workload's annotations if it has any for this kind, and otherwise the template's; never a mix.
// An enrolled namespace stands for --auto-reload-all.
func choiceOf(o *workload.Object, kind api.SourceKind, autoReloadAll bool) choice {
	from := o.Spec.Template.Meta().Annotations
	if slices.ContainsFunc(chooserKeys(kind), o.Has) {
		from = o.Metadata.Annotations
	}
	auto, _ := strconv.ParseBool(from[autoKey])
	typedAuto, _ := strconv.ParseBool(from[typedAutoKey(kind)])
	unset := from[autoKey] == "" && from[typedAutoKey(kind)] == ""
	return choice{
		auto:   auto || typedAuto || autoReloadAll && unset,
		search: from[searchKey] == "true",
		reload: commaList(from[reloadKey(kind)]),
	}
}

// commaList splits at commas alone, since a pattern may hold anything else.
func commaList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func enabled(o *workload.Object, terms workload.Terms) bool {
	return slices.ContainsFunc(kinds(terms), func(kind api.SourceKind) bool {
		c := choiceOf(o, kind, terms.NamespaceEnrolled)
		return c.auto || c.search || len(c.reload) > 0
	})
}

// HasOptIn reports whether the workload's own annotations ask Reloader to act on it.
func HasOptIn(o *workload.Object) bool { return enabled(o, workload.Terms{}) }

// Peer acts on the annotations in the mode reloader.
type Peer struct{}

// Enrolment implements workload.Peer.
func (Peer) Enrolment(o *workload.Object, terms workload.Terms) workload.Enrolment {
	switch {
	case !terms.Reloader:
		return workload.Out
	case enabled(o, terms):
		return workload.In
	case len(complaints(o, terms))+len(orphans(o)) > 0:
		return workload.Unclear
	}
	return workload.Out
}

// RunsJobs implements workload.Peer.
func (p Peer) RunsJobs(o *workload.Object, terms workload.Terms) bool {
	return terms.Reloader && terms.ReloaderJobs && (HasOptIn(o) || p.Enrolment(o, terms) == workload.Unclear)
}

// Read implements workload.Peer.
func (p Peer) Read(d workload.Draft) {
	if !d.Terms.Reloader {
		return
	}
	byOtherPeer := slices.ContainsFunc(d.Terms.Peers, func(other workload.Peer) bool {
		return other != p && other.Enrolment(d.Object, d.Terms) == workload.In
	})
	for _, kind := range kinds(d.Terms) {
		readSources(d, kind, byOtherPeer || d.Object.SpeaksForItself(d.Terms.Modes))
	}
	readTiming(d)
}

// readSources makes the uses of a kind trigger as the annotations say. With everything set, the
// workload has opted in by other means too, so every use triggers but those that it excludes.
func readSources(d workload.Draft, kind api.SourceKind, everything bool) {
	c := choiceOf(d.Object, kind, d.Terms.NamespaceEnrolled)
	excluded := d.Limited(excludeKey(kind), commaList(d.Object.Metadata.Annotations[excludeKey(kind)]))
	list := reloadList{kind: kind, except: excluded}
	for _, entry := range d.Limited(reloadKey(kind), c.reload) {
		d.Readable(reloadKey(kind), entry, list.add(entry))
	}

	for i := range d.Uses {
		use := &d.Uses[i]
		switch {
		case use.Kind != kind || use.Via == source.Include:
		case slices.Contains(excluded, use.Name):
			use.Excluded = true
		case everything || c.auto || list.Matches(use.Name):
			use.Condition = source.UnlessIgnored
		case c.search:
			use.Condition = source.IfMatch
		default:
			use.Excluded = true
		}
	}

	// A list also counts for the sources that the pods do not refer to.
	for _, name := range list.names {
		ref := api.Ref{Namespace: d.Namespace, Kind: kind, Name: name}
		if list.Matches(name) && !d.Names(ref) {
			d.Include(ref, source.UnlessIgnored)
		}
	}
	if len(list.expressions) > 0 && kind != api.SecretProviderClass {
		d.Patterns = append(d.Patterns, list)
	}
}

// readTiming reads the annotations that say when and how, and not for which sources.
func readTiming(d workload.Draft) {
	o := d.Object
	keys := orphans(o)
	if len(keys) > 0 && d.Enrolment == workload.Unclear && !o.SpeaksForItself(workload.Modes{Annotation: true}) {
		d.Complain(setting.Ineffective(keys[0], "it is no opt-in by itself; add "+autoKey+`: "true"`))
	}
	if text, ok := o.Metadata.Annotations[pauseKey]; ok {
		var err error
		d.Pause, err = setting.ParseDuration(text)
		d.Readable(pauseKey, text, err)
	}
	if o.Kind.IsArgoRollout() && o.Metadata.Annotations[strategyKey] == string(api.StrategyRestart) {
		d.Restart = true
	}
}
