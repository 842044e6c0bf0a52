package model

import (
	"context"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// checkStates wants no workload to be current with a stale pod. restamp must be idle.
func (w *world) checkStates() {
	for _, a := range w.workloads() {
		lapses := w.lapses(a)
		if len(lapses) == 0 {
			continue
		}
		switch status, wait := w.ask(a); {
		case status == inspect.Current:
			w.failf("%s is current, though %s", a.name, w.describe(a, lapses[0]))
		case wait == inspect.Current && !w.isImpaired():
			// Only the watcher learns of a passing value, so the webhook's answer is no proof while that is behind.
			w.failf("%s is current once the webhook has compared it, though %s", a.name, w.describe(a, lapses[0]))
		}
	}
}

// ask returns the state as restamp status reads it, and as restamp wait confirms it.
func (w *world) ask(a *app) (status, wait inspect.State) {
	settings := w.settings()
	i := slices.IndexFunc(settings.Kinds, func(k *workload.Kind) bool { return k.Kind == string(a.kind) })
	object := must(settings.Kinds[i].Unmarshal(toJSON(a.stored)))

	w.asking = true
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		w.asking = false
	}()
	ctx := context.Background()
	if w.command == nil {
		parse := func([]string) (inspect.Settings, error) { return inspect.Settings{}, nil }
		w.command = must(cluster.Connect(ctx, w.clientConfig("command"), home, parse))
		w.command.Installations.Known = []*inspect.Installation{{Settings: inspect.Settings{Settings: *settings}}}
	}
	w.command.Refresh()
	standing := w.command.Standing(ctx, object)
	described := w.command.Describe(ctx, standing)
	confirmed := must(w.command.Confirm(ctx, standing, described, new(cluster.Comparison)))
	return described.State, confirmed.State
}

// compare answers the dry run by which a command has the webhook read the sources.
func (w *world) compare(a *app) *http.Response {
	answer := *a.stored
	if w.replica != nil && !w.webhookDown {
		handler, stored := w.replica.webhook, a.stored
		w.mu.Unlock()
		answer = *admit(handler, a.kind, stored, stored, api.CheckManager)
		w.mu.Lock()
	}
	return reply(http.StatusOK, struct {
		metav1.TypeMeta
		object
	}{metav1.TypeMeta{APIVersion: a.kind.group() + "/v1", Kind: string(a.kind)}, answer})
}
