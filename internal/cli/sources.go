package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
)

// addSource goes by the source's metadata if the caller may read that, and else by the record.
func (in *inspector) addSource(ctx context.Context, d *description, use source.Use) {
	a, state := decide.Assess(use, d.Namespace, d.stored), source.State{Use: use}
	object, err := in.lookUp(ctx, use.Kind.API(), use.Namespace, use.Name)
	switch {
	case apierrors.IsNotFound(err):
		a = decide.AssessMetadata(state, d.Namespace, d.stored)
	case err != nil:
		in.skip("the %s in namespace %s: %s, "+
			"so they are shown as restamp last recorded them", use.Kind.Resource(), use.Namespace, why(err))
	default:
		state.Depth, state.Meta = source.Listed, source.MetaOf(object, use.Kind.Selector(d.settings.ConfigSelector))
		if entry, _ := use.Find(d.stored, d.Namespace); d.standing.installation == nil && !entry.IsZero() {
			// The record knows better than a guess at the config selector.
			state.Meta.Watch = entry.Watch
		}
		a, d.states = decide.AssessMetadata(state, d.Namespace, d.stored), append(d.states, state)
		d.versions = append(d.versions, state.Meta.Version)
	}

	switch {
	case a.Blocks:
		d.lacking = append(d.lacking, use.From(d.Namespace))
	case a.Written:
		d.written = append(d.written, use.From(d.Namespace))
	case a.Skipped, a.Unfollowed && a.Presence == decide.Missing && d.settings.IgnoreDeleted:
		d.skipped = append(d.skipped, use.From(d.Namespace))
	case a.Unfollowed:
		d.unfollowed = append(d.unfollowed, use.From(d.Namespace))
	}
	s := Source{
		Name: sourceName(use.Ref), Via: ways(use.Via), Keys: use.Keys.List(), Required: use.Required,
		Presence: a.Presence, Trigger: a.Trigger, Basis: a.Basis,
	}
	_, s.Pinned = d.view.Pins.Parse().Find(use.Entry(d.Namespace))
	if use.Pinned && !s.Pinned && a.Trigger == decide.Watched && d.stored != nil {
		d.trouble("PinPending", "pinning takes effect at the next rollout, and the present revision gets live config", "")
	}
	d.Sources = append(d.Sources, s)
	d.addSourceTroubles(s, state, object)
}

func (d *description) addSourceTroubles(s Source, state source.State, object *metav1.ObjectMeta) {
	use, ref := state.Use, s.from(d.Namespace)
	advise := func(troubles decide.Troubles, command string) {
		for _, notice := range advice.Troubles(troubles, d.Namespace, d.settings.ConfigSelector) {
			d.trouble(string(notice.Topic), notice.String(), command)
		}
	}
	one, missing := []source.State{state}, string(advice.SourceMissing)
	switch entry, _ := use.Find(d.stored, d.Namespace); {
	case decide.IsRootCA(use.Ref), s.Presence == decide.Missing && use.OnlyListed() && entry.Digest != "":
	case s.Presence == decide.Withheld:
		consent := strings.Join(append(slices.Clone(state.Meta.Consent), d.Namespace), ",")
		d.trouble(missing, fmt.Sprintf("%s does not let namespace %s depend on it", ref, d.Namespace),
			edit(s.Name, object, "annotate", api.AllowNamespacesAnnotation+"="+consent, "--overwrite"))
	case s.Presence == decide.Incomplete:
		d.trouble(missing, fmt.Sprintf("%s lacks a key, or has it in binaryData where a variable needs text: "+
			"the pods need %s", ref, advice.Names(use.Needs.List())), kubectl(s.Name, "edit"))
	case s.Presence == decide.Missing && (use.Required || use.Via&source.Include != 0):
		advise(decide.Troubles{Missing: one}, createCommand(use))
	case s.Presence == decide.PresenceUnknown && slices.Contains(d.lacking, ref):
		d.trouble(missing, ref+" is missing, or lacks a key that the pods need", kubectl(s.Name, "describe"))
	case s.Presence == decide.PresenceUnknown && s.Basis == decide.FromRecord:
		advise(decide.Troubles{Missing: one}, kubectl(s.Name, "describe"))
	case s.Trigger == decide.Unwatched:
		advise(decide.Troubles{Unwatched: one}, watchCommand(s.Name, object, d.settings.ConfigSelector))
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

func watchCommand(name Name, object *metav1.ObjectMeta, selector labels.Selector) string {
	if selector.Matches(labels.Set{api.WatchLabel: "true"}) && !selector.Matches(labels.Set{}) {
		return edit(name, object, "label", api.WatchLabel+"=true", "--overwrite")
	}
	return edit(name, object, "edit")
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
