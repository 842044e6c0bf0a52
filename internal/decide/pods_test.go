package decide

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// The source is written in this second, and restamp decides a little later.
const written api.Second = 2000

func (s state) read() state {
	s.Meta.Written = written.Time()
	s.Snapshot = &source.Snapshot{Meta: s.Meta}
	s.Use.Keys = "password"
	return s
}
func (s state) passed() state {
	s.Writes = source.Writes{Since: written - 10, Uncompared: true}
	return s
}
func (s state) ordered(order source.Order) state { s.Writes.Order = order; return s }
func (s state) immutable() state                 { s.Meta.Immutable = true; return s }
func (s state) recreated() state                 { s.Meta.UID = "other"; return s }

// podFrom has a container that read the Secret a in that second.
func podFrom(second api.Second) pods.Pod {
	container := pods.Container{Uses: []source.Use{secret("a").Use}, Variables: api.Period{From: second, Until: second + 1}}
	name := "pod-" + second.String()
	return pods.Pod{Namespace: "ns", Name: name, UID: types.UID(name), Hash: "stored", Ready: true, Containers: []pods.Container{container}}
}

func TestDecideByThePods(t *testing.T) {
	a := secret("a").read()
	reverted := a.at("3", "old").passed()
	early, during, late := podFrom(written-100), podFrom(written-5), podFrom(written+1)
	starting := early
	starting.Ready = false

	type alter = func(*Facts)
	listed := func(staying ...pods.Pod) alter {
		return func(f *Facts) { f.Pods = Pods{Listed: true, Staying: staying} }
	}
	unknowable := func(f *Facts) { f.Pods.Unknowable = true }
	releasing := func(f *Facts) { f.Releasing = true }
	unrecorded := func(f *Facts) { f.Record = nil }
	optedIn := func(f *Facts) { f.Record, f.WebhookShouldHaveSeen = nil, false }
	otherHash := func(f *Facts) { f.Record.Hash = "other" }
	held := func(since api.Second) alter {
		return func(f *Facts) {
			f.Record.Due, f.Record.DueFor = written.Time(), []string{"secret/a"}
			f.Record.Entries[0].Doubt.From = since
		}
	}
	holding := func(nodes map[string]time.Time) alter {
		return func(f *Facts) { f.Pods.Holders = pods.Holders{a.Use.Ref: nodes} }
	}
	restored := func(untouched bool) state {
		s := a.at("3", "old").recreated()
		s.Writes.Unwatched, s.Meta.Untouched = true, untouched
		return s
	}
	undone := func(from string) alter {
		return func(f *Facts) {
			f.Record.Rollout = &api.Rollout{At: (written - 50).Time(), Result: api.ResultUndone, For: []string{from}}
		}
	}
	cachedOnA := func(f *Facts) { f.Record.Entries[0].CachedOn = "a" }

	for name, test := range map[string]struct {
		then, now state
		alter     []alter
		want      string
	}{
		"an ordinary change needs no pod": {a, a.changed(), nil, "roll changed new@2"},
		"nor does a write of a label":     {a, a.at("2", "old"), nil, "record versions-moved old@2"},

		"a passing value needs the pods":        {a, reverted, nil, "record pods-judged old@3 needs-pods doubt"},
		"and rolls for one that started on it":  {a, reverted, []alter{listed(early, during)}, "roll reverted old@3"},
		"but not for an older one":              {a, reverted, []alter{listed(early)}, "record versions-moved old@3"},
		"nor if the pods cannot be listed":      {a, reverted, []alter{unknowable}, "record versions-moved old@3"},
		"a revert ends what was due":            {a, a.at("3", "old"), []alter{held(written - 10), listed(early)}, "record wait-moved old@3"},
		"unless a pod started in the meantime":  {a, a.at("3", "old"), []alter{held(written - 10), listed(during)}, "roll reverted old@3"},
		"or the pods cannot be listed":          {a, a.at("3", "old"), []alter{held(written - 10), unknowable}, "roll due old@3"},
		"or the record does not say since when": {a, reverted, []alter{held(0), listed(early)}, "roll missed-admission old@3"},

		"a doubt takes no undo back":              {a, reverted, []alter{undone("secret/a"), listed(during)}, "record pods-judged old@3 doubt"},
		"nor does what was due":                   {a, a.at("3", "old"), []alter{undone("secret/a"), held(written - 10), listed(during)}, "record wait-moved old@3 doubt"},
		"even if the pods cannot be listed":       {a, a.at("3", "old"), []alter{undone("secret/a"), held(written - 10), unknowable}, "record wait-moved old@3 doubt"},
		"unless the undo was from another source": {a, reverted, []alter{undone("secret/b"), listed(during)}, "roll reverted old@3"},

		"a starting release takes the change in": {a, a.changed(), []alter{releasing, listed(late)}, "record sources-moved new@2"},
		"once its earlier pods are evicted":      {a, a.changed(), []alter{releasing, listed(starting)}, "roll changed new@2 evictable"},
		"but never beside a ready pod":           {a, a.changed(), []alter{releasing, listed(starting, late)}, "roll changed new@2"},
		"a pod of the same second is in doubt":   {a, a.changed().ordered(source.MaybeBeforeTemplate), []alter{listed(podFrom(written))}, "roll changed new@2"},
		"unless its template came later":         {a, a.changed().ordered(source.JustBeforeTemplate), []alter{listed(podFrom(written))}, "record sources-moved new@2"},
		"a key that is removed has no time":      {a.optional(), a.optional().at("2", ""), []alter{releasing, listed(late)}, "roll changed @2"},

		"a missed write rolls for an older pod":    {a, a, []alter{unrecorded, listed(early)}, "roll missed-admission old@1"},
		"and not for a younger one":                {a, a, []alter{unrecorded, listed(late)}, "record first-record old@1"},
		"another hash shows a missed write":        {a, a, []alter{otherHash, listed(early)}, "roll missed-admission old@1"},
		"a restored source that was written again": {a, restored(false), []alter{listed(early)}, "roll missed-admission old@3"},
		"is no matter to a younger pod":            {a, restored(false), []alter{listed(late)}, "record versions-moved old@3"},
		"nor is one that was not":                  {a, restored(true), nil, "record versions-moved old@3"},
		"an opt-in only notes the doubt":           {a, a, []alter{optedIn, listed(early)}, "record first-record old@1 doubt"},

		"a replaced immutable source does not roll": {a.immutable(), a.changed().recreated(), []alter{holding(map[string]time.Time{"a": {}})}, "record sources-moved new@2 cached-on:a"},
		"unless the pods cannot be listed":          {a.immutable(), a.changed().recreated(), []alter{unknowable}, "roll changed new@2"},
		"a replaced mutable one does":               {a, a.changed().recreated().immutable(), nil, "roll changed new@2"},
		"a node that holds it stays noted":          {a, a, []alter{cachedOnA, holding(map[string]time.Time{"a": {}, "b": {}})}, "keep current old@1 cached-on:a"},
		"one that does not is dropped":              {a, a, []alter{cachedOnA, holding(map[string]time.Time{"b": {}})}, "record pods-judged old@1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := factsOf(Reconcile, all{test.now})
			f.Record, f.Now, f.SpecWritten = recordOf(all{test.then}), (written + 2).Time(), written.Time()
			for _, alter := range test.alter {
				alter(&f)
			}
			d := Decide(f)
			words, entry := []string{summary(d)}, d.Record.Entries[0]
			if d.NeedsPods {
				words = append(words, "needs-pods")
			}
			if len(d.Evictable) > 0 {
				words = append(words, "evictable")
			}
			if !entry.Doubt.Empty() {
				words = append(words, "doubt")
			}
			if entry.CachedOn != "" {
				words = append(words, "cached-on:"+string(entry.CachedOn))
			}
			if got := strings.Join(words, " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestPassingValueLeavesPinnedPodsAloneAfterTheKeyIsReplaced(t *testing.T) {
	a := secret("a").read()
	a.Use.Pinned = true
	f := factsOf(Reconcile, all{a.at("3", "old").passed()})
	f.Record = recordOf(all{a})
	entry := f.Record.Entries[0]
	f.Pins = api.PinList{Key: "earlier", Sources: []api.Pin{{Ref: entry.Ref, Keys: entry.Keys, Digest: "incomparable"}}}.Pins()
	f.Now = (written + 1).Time()
	f.Pods = Pods{Listed: true, Staying: []pods.Pod{{Namespace: "ns", Name: "pinned", Hash: "stored", Pins: f.Pins, Ready: true}}}
	if d := Decide(f); d.Outcome == Roll {
		t.Errorf("got %s", summary(d))
	}
}
