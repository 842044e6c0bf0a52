package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
)

// rootCA is in every namespace, and is nobody's to label.
const rootCA = "kube-root-ca.crt"

// addSource starts from the record, and corrects it by the source's metadata if the caller may read that.
func (in *inspector) addSource(ctx context.Context, d *description, use source.Use) {
	s := Source{
		Name: sourceName(use.Ref), Via: ways(use.Via), Keys: use.Keys.List(), Required: use.Required,
		Presence: PresenceUnknown, Trigger: TriggerUnknown, Basis: FromTemplate,
	}
	entry, recorded := d.stored.Find(use.Entry(d.Namespace))
	if recorded {
		s.takeRecord(entry, d.Namespace)
	}

	var meta source.Meta
	switch object, err := in.lookUp(ctx, use.Kind.API(), use.Namespace, use.Name); {
	case apierrors.IsNotFound(err):
		s.Basis, s.Presence, s.Trigger = FromMetadata, Missing, TriggerUnknown
	case err != nil:
		in.skip("the %s in namespace %s: %s, so they are shown as restamp last recorded them", use.Kind.Resource(), use.Namespace, why(err))
	default:
		meta = source.MetaOf(object, d.settings.ConfigSelector)
		// The record knows better than a guess at the config selector.
		if d.standing.installation != nil || s.Trigger == TriggerUnknown {
			s.Trigger = triggerOf(meta.Watch)
		}
		s.takeMetadata(use, meta, entry, d.Namespace)
	}
	if use.Excluded {
		s.Trigger = Excluded
	}

	switch {
	case entry.Lacking:
		d.lacking = append(d.lacking, entry.Ref)
	case s.Basis != FromMetadata || !recorded || use.Excluded || s.Presence == Withheld:
	case s.Trigger == Watched && meta.Version != entry.Version, s.Presence == Missing && entry.Watch == api.Watched:
		d.written = append(d.written, entry.Ref)
	}
	d.Sources = append(d.Sources, s)
	d.addSourceTroubles(s, source.State{Use: use, Presence: source.Missing, Meta: meta})
}

func (s *Source) takeRecord(entry api.Entry, home string) {
	s.Basis = FromRecord
	switch {
	case entry.IsZero() && s.Namespace != home:
		// The record does not give away whether it is missing or withheld.
	case entry.IsZero():
		s.Presence = Missing
	case entry.Lacking:
		// The version is the one that the pods have, and it may since have lost a key or gone.
		s.Trigger = triggerOf(entry.Watch)
	default:
		s.Presence, s.Trigger = Present, triggerOf(entry.Watch)
	}
}

func (s *Source) takeMetadata(use source.Use, meta source.Meta, entry api.Entry, home string) {
	s.Basis, s.Presence = FromMetadata, Present
	switch {
	case use.Namespace != home && !meta.Allows(home):
		s.Presence, s.Trigger = Withheld, TriggerUnknown
	case entry.Lacking && use.Needs != "":
		s.Presence = Incomplete
	}
	if !use.Condition.Met(meta) {
		s.Trigger = Ignored
	}
}

func (d *description) addSourceTroubles(s Source, state source.State) {
	use, ref := state.Use, s.from(d.Namespace)
	advise := func(troubles decide.Troubles, command string) {
		for _, notice := range advice.Troubles(troubles, d.Namespace, d.settings.ConfigSelector) {
			d.trouble(string(notice.Topic), notice.String(), command)
		}
	}
	one, missing := []source.State{state}, string(advice.SourceMissing)
	switch {
	case use.Kind == api.ConfigMap && use.Name == rootCA:
	case s.Presence == Withheld:
		consent := strings.Join(append(slices.Clone(state.Meta.Consent), d.Namespace), ",")
		d.trouble(missing, fmt.Sprintf("%s does not let namespace %s depend on it", ref, d.Namespace),
			kubectl(s.Name, "annotate", api.AllowNamespacesAnnotation+"="+consent, "--overwrite"))
	case s.Presence == Incomplete:
		d.trouble(missing, fmt.Sprintf("%s lacks a key: the pods need %s", ref, advice.Names(use.Needs.List())), kubectl(s.Name, "edit"))
	case s.Presence == Missing && (use.Required || use.Via&source.Include != 0):
		advise(decide.Troubles{Missing: one}, createCommand(use))
	case s.Presence == PresenceUnknown && slices.Contains(d.lacking, ref):
		d.trouble(missing, ref+" is missing, or lacks a key that the pods need", kubectl(s.Name, "describe"))
	case s.Presence == PresenceUnknown && s.Basis == FromRecord:
		advise(decide.Troubles{Missing: one}, kubectl(s.Name, "describe"))
	case s.Trigger == Unwatched:
		advise(decide.Troubles{Unwatched: one}, watchCommand(s.Name, d.settings.ConfigSelector))
	}
	advise(decide.Troubles{Misspelled: one}, kubectl(s.Name, "edit"))
}

func createCommand(use source.Use) string {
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
	return shell(words...)
}

func watchCommand(name Name, selector labels.Selector) string {
	if selector.Matches(labels.Set{api.WatchLabel: "true"}) && !selector.Matches(labels.Set{}) {
		return kubectl(name, "label", api.WatchLabel+"=true", "--overwrite")
	}
	return kubectl(name, "edit")
}

func triggerOf(watch api.Watch) Trigger {
	switch watch {
	case api.Watched:
		return Watched
	case api.Never:
		return Ignored
	default:
		return Unwatched
	}
}

func ways(via source.Via) []string {
	var names []string
	for _, way := range []struct {
		via  source.Via
		name string
	}{{source.Env, "env"}, {source.SubPath, "subPath"}, {source.Volume, "volume"}, {source.Include, "include"}} {
		if via&way.via != 0 {
			names = append(names, way.name)
		}
	}
	return names
}
