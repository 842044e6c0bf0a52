package workload

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Reloader's annotations.
const (
	reloaderDomain   = "reloader.stakater.com/"
	reloaderAuto     = reloaderDomain + "auto"
	reloaderSearch   = reloaderDomain + "search"
	reloaderStrategy = reloaderDomain + "rollout-strategy"
	reloaderPause    = "deployment." + reloaderDomain + "pause-period"

	// Reloader writes these itself.
	reloaderLastReload = reloaderDomain + "last-reloaded-from"
	// ReloaderPausedAt marks a Deployment that Reloader has paused.
	ReloaderPausedAt = "deployment." + reloaderDomain + "paused-at"
)

func reloaderTypedAuto(kind api.SourceKind) string {
	return kind.String() + "." + reloaderDomain + "auto"
}
func reloaderReload(kind api.SourceKind) string {
	return kind.String() + "." + reloaderDomain + "reload"
}
func reloaderExclude(kind api.SourceKind) string {
	return kind.Resource() + ".exclude." + reloaderDomain + "reload"
}

// reloaderChoosers are the keys that choose among sources of a kind.
func reloaderChoosers(kind api.SourceKind) []string {
	return []string{reloaderAuto, reloaderSearch, reloaderTypedAuto(kind), reloaderReload(kind)}
}

// A choice is what Reloader's annotations say about one kind of source.
type choice struct {
	auto, search bool
	reload       []string
}

// reloaderChoice reads the workload's annotations if it has any for this kind,
// and otherwise the template's; never a mix. An enrolled namespace stands for --auto-reload-all.
func (o *Object) reloaderChoice(kind api.SourceKind, autoReloadAll bool) choice {
	from := o.Spec.Template.Meta().Annotations
	if slices.ContainsFunc(reloaderChoosers(kind), o.has) {
		from = o.Metadata.Annotations
	}
	auto, _ := strconv.ParseBool(from[reloaderAuto])
	typedAuto, _ := strconv.ParseBool(from[reloaderTypedAuto(kind)])
	return choice{
		auto:   auto || typedAuto || autoReloadAll && from[reloaderAuto] == "" && from[reloaderTypedAuto(kind)] == "",
		search: from[reloaderSearch] == "true",
		reload: commaList(from[reloaderReload(kind)]),
	}
}

// commaList splits at commas alone, since a pattern may hold anything else.
func commaList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// reloaderKinds are those that Reloader's annotations are read for. An ignored kind's annotations still opt a workload in.
func reloaderKinds(terms Terms) []api.SourceKind { return Features{CSI: terms.CSI}.SourceKinds() }

func (o *Object) reloaderEnabled(terms Terms) bool {
	return slices.ContainsFunc(reloaderKinds(terms), func(kind api.SourceKind) bool {
		c := o.reloaderChoice(kind, terms.NamespaceEnrolled)
		return c.auto || c.search || len(c.reload) > 0
	})
}

// HasReloaderOptIn reports whether the workload's own annotations ask Reloader to act on it.
func (o *Object) HasReloaderOptIn() bool { return o.reloaderEnabled(Terms{}) }

// addReloader makes the uses trigger as Reloader's annotations say. With everything set, the
// workload has opted in by other means too, so every use triggers but those that it excludes.
func (v *View) addReloader(o *Object, terms Terms, everything bool) {
	for _, kind := range reloaderKinds(terms) {
		c := o.reloaderChoice(kind, terms.NamespaceEnrolled)
		patterns := Patterns{Kind: kind, Except: v.limited(reloaderExclude(kind), commaList(o.Metadata.Annotations[reloaderExclude(kind)]))}
		for _, entry := range v.limited(reloaderReload(kind), c.reload) {
			v.readable(reloaderReload(kind), entry, patterns.add(entry))
		}
		for i, use := range v.Uses {
			switch u := &v.Uses[i]; {
			case use.Kind != kind || use.Via == source.Include:
			case slices.Contains(patterns.Except, use.Name):
				u.Excluded = true
			case everything || c.auto || patterns.matches(use.Name):
				u.Condition = source.UnlessIgnored
			case c.search:
				u.Condition = source.IfMatch
			default:
				u.Excluded = true
			}
		}
		v.addListed(patterns)
	}
}

// addListed includes the sources that a reload list names and the pods do not refer to.
func (v *View) addListed(patterns Patterns) {
	for _, name := range patterns.names {
		if ref := (api.Ref{Namespace: v.Namespace, Kind: patterns.Kind, Name: name}); patterns.matches(name) && !v.names(ref) {
			v.include(ref, source.UnlessIgnored)
		}
	}
	if len(patterns.expressions) > 0 && patterns.Kind != api.SecretProviderClass {
		v.Patterns = append(v.Patterns, patterns)
	}
}

// addReloaderTiming reads the annotations that say when and how, and not for which sources.
func (v *View) addReloaderTiming(o *Object) {
	if keys := o.reloaderOrphans(); len(keys) > 0 && v.Enrolment == Unclear && !o.SpeaksForItself(Modes{Annotation: true}) {
		v.complain(api.Ineffective(keys[0], "it is no opt-in by itself; add "+reloaderAuto+`: "true"`))
	}
	if text, ok := o.Metadata.Annotations[reloaderPause]; ok {
		var err error
		v.Pause, err = api.ParseDuration(text)
		v.readable(reloaderPause, text, err)
	}
	v.Restart = v.Restart || o.Kind.IsArgoRollout() && o.Metadata.Annotations[reloaderStrategy] == string(api.StrategyRestart)
}

// reloaderOrphans are the keys that only adjust an opt-in, on a workload that has no key to give or refuse one.
func (o *Object) reloaderOrphans() (keys []string) {
	if keys = []string{reloaderPause}; o.Kind.IsArgoRollout() {
		keys = append(keys, reloaderStrategy)
	}
	for _, kind := range append(api.SourceKinds(), api.SecretProviderClass) {
		if slices.ContainsFunc(reloaderChoosers(kind), func(key string) bool {
			_, found := lookUp(key, o.Metadata.Annotations, o.Spec.Template.Meta().Annotations)
			return found
		}) {
			return nil
		}
		keys = append(keys, reloaderExclude(kind))
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !o.has(key) })
}

func isReloader(key string) bool {
	return (strings.HasPrefix(key, reloaderDomain) || strings.Contains(key, "."+reloaderDomain)) && key != reloaderLastReload && key != ReloaderPausedAt
}

func (o *Object) reloaderComplaints(terms Terms) []string {
	var complaints []string
	for _, key := range keysThat(isReloader, o.Metadata.Annotations) {
		complaints = append(complaints, o.reloaderComplaint(key, o.Metadata.Annotations[key], terms))
	}
	template := o.Spec.Template.Meta().Annotations
	for _, key := range keysThat(isReloader, template) {
		counts := slices.ContainsFunc(reloaderKinds(terms), func(kind api.SourceKind) bool {
			return slices.Contains(reloaderChoosers(kind), key) && !slices.ContainsFunc(reloaderChoosers(kind), o.has)
		})
		switch {
		case counts, isForClass(key) && !terms.CSI:
			complaints = append(complaints, o.reloaderComplaint(key, template[key], terms))
		case o.Metadata.Annotations[key] != template[key]:
			complaints = append(complaints, api.Ineffective(key, moveToWorkload))
		}
	}
	return slices.DeleteFunc(complaints, func(complaint string) bool { return complaint == "" })
}

func isForClass(key string) bool { return strings.HasPrefix(key, api.SecretProviderClass.String()) }

func (o *Object) reloaderComplaint(key, text string, terms Terms) string {
	if isForClass(key) && !terms.CSI {
		return switchedOff(key, "csi", "csi")
	}
	unless := func(readable bool, form string) string {
		if readable || text == "" {
			return ""
		}
		return api.Unreadable(key, text, errors.New("write "+form))
	}
	switch key {
	case reloaderAuto, reloaderTypedAuto(api.ConfigMap), reloaderTypedAuto(api.Secret), reloaderTypedAuto(api.SecretProviderClass):
		_, err := strconv.ParseBool(text)
		return unless(err == nil, `"true" or "false"`)
	case reloaderSearch:
		return unless(text == "true" || text == "false", `"true" or "false"`)
	case reloaderStrategy:
		if !o.Kind.IsArgoRollout() {
			return api.Ineffective(key, onlyForArgo)
		}
		return unless(text == string(api.StrategyRestart) || text == string(api.StrategyRollout), `"rollout" or "restart"`)
	case reloaderPause, reloaderReload(api.ConfigMap), reloaderReload(api.Secret), reloaderExclude(api.ConfigMap), reloaderExclude(api.Secret),
		reloaderReload(api.SecretProviderClass), reloaderExclude(api.SecretProviderClass):
		return ""
	case source.ReloaderMatch, source.ReloaderIgnore:
		return api.Ineffective(key, "it belongs on a ConfigMap or Secret")
	}
	return api.Ineffective(key, "Reloader has no such annotation")
}
