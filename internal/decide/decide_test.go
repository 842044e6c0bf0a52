package decide

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
)

var (
	key, _      = digest.NewKey(bytes.Repeat([]byte{1}, digest.KeySize))
	specWritten = time.Unix(1000, 0)
)

// A state is built as it reads: secret("db").at("2", "new").excluded().
type state source.State

// secret is required, watched, and read at version 1 with the digest "old".
func secret(name string) state {
	return state{
		Use:   source.Use{Ref: api.Ref{Namespace: "ns", Kind: api.Secret, Name: name}, Via: source.Env, Required: true, Gates: true},
		Depth: source.Read,
		Meta:  source.Meta{Watch: api.Watched},
	}.at("1", "old")
}

func (s state) at(version string, content api.Digest) state {
	s.Meta.Version, s.Content.Digest = api.Version{UID: "uid", ResourceVersion: version}, content
	return s
}
func (s state) changed() state { return s.at("2", "new") }
func (s state) listed() state  { s.Depth, s.Content = source.Listed, source.Content{}; return s }
func (s state) unseen() state  { return state{Use: s.Use} }
func (s state) missing() state {
	return state{Use: s.Use, Depth: source.Read, Presence: source.Missing}
}
func (s state) optional() state       { s.Use.Required, s.Use.Gates = false, false; return s }
func (s state) included() state       { s.Use.Via = source.Include; return s.optional() }
func (s state) excluded() state       { s.Use.Excluded = true; return s }
func (s state) unwatched() state      { s.Meta.Watch = api.Unwatched; return s }
func (s state) lacksKey() state       { s.Content.Lacks = "k"; return s }
func (s state) asCreated() state      { s.AsCreated = true; return s }
func (s state) newer() state          { s.Meta.Written = specWritten.Add(time.Second); return s }
func (s state) crossNamespace() state { s.Use.Namespace = "other"; return s.included() }
func (s state) consents() state       { s.Meta.Consent = []string{"ns"}; return s }

type all = []state

func factsOf(occasion Occasion, sources all) Facts {
	f := Facts{Occasion: occasion, Namespace: "ns", Key: key, Hash: "stored", SpecWritten: specWritten, WebhookShouldHaveSeen: true}
	for _, s := range sources {
		f.Sources = append(f.Sources, source.State(s))
	}
	return f
}

func recordOf(sources all) *api.Record {
	record := Decide(factsOf(Start, sources)).Record
	record.Hash = "stored"
	return record
}

// summary is "outcome reason", then what to read or else each entry as digest@version.
func summary(d Decision) string {
	words := []string{string(d.Outcome), string(d.Reason)}
	for _, ref := range d.Unread {
		words = append(words, "read:"+ref.Name)
	}
	if len(d.Unread) == 0 && d.Record != nil {
		for _, e := range d.Record.Entries {
			words = append(words, string(e.Digest)+"@"+e.ResourceVersion)
		}
	}
	return strings.Join(words, " ")
}

func TestDecide(t *testing.T) {
	a, b := secret("a"), secret("b")
	due := func(_ *Facts, r *api.Record) { r.Due = specWritten }
	lost := func(f *Facts, _ *api.Record) { f.Remembered = recordOf(all{a}) }
	otherKey := func(_ *Facts, r *api.Record) { r.Key, r.Entries[0].Digest = "other", "incomparable" }
	for name, test := range map[string]struct {
		occasion  Occasion
		then, now all
		alter     func(*Facts, *api.Record)
		want      string
	}{
		"the recorded version needs no read":        {then: all{a}, now: all{a.listed()}, want: "keep current old@1"},
		"another version is read":                   {then: all{a}, now: all{a.changed().listed()}, want: "keep unread read:a"},
		"changed content rolls":                     {then: all{a}, now: all{a.changed()}, want: "roll changed new@2"},
		"same content notes the version":            {then: all{a}, now: all{a.at("2", "old")}, want: "record versions-moved old@2"},
		"an excluded source is not even read":       {then: all{a}, now: all{a.changed().excluded().listed()}, want: "keep current old@1"},
		"an unwatched source is not even read":      {then: all{a.unwatched()}, now: all{a.unseen()}, want: "keep current old@1"},
		"a rollout reads the unwatched":             {then: all{a, b.unwatched()}, now: all{a.changed(), b.unseen()}, want: "roll changed read:b"},
		"a rollout refreshes the unwatched":         {then: all{a, b.unwatched()}, now: all{a.changed(), b.changed().unwatched()}, want: "roll changed new@2 new@2"},
		"leaving the watch takes a read":            {then: all{a}, now: all{a.unseen()}, want: "keep unread read:a"},
		"losing the label keeps the pending change": {then: all{a}, now: all{a.changed().unwatched()}, want: "record sources-moved old@1"},
		"labelling a stale source rolls":            {then: all{a.unwatched()}, now: all{a.changed()}, want: "roll changed new@2"},
		"labelling a current source does not":       {then: all{a.unwatched()}, now: all{a.at("2", "old")}, want: "record sources-moved old@2"},

		"a missing source blocks":                {then: all{a, b}, now: all{a.missing(), b.changed()}, want: "record blocked old@1 old@1"},
		"a missing key blocks":                   {then: all{a}, now: all{a.changed().lacksKey()}, want: "record blocked old@1"},
		"a blocked workload looks again":         {then: all{a.missing()}, now: all{a.unseen()}, want: "keep unread read:a"},
		"a creation that was seen is recorded":   {then: all{a.missing()}, now: all{a.asCreated()}, want: "record sources-moved old@1"},
		"any other arrival rolls":                {then: all{a.missing()}, now: all{a}, want: "roll changed old@1"},
		"an unwatched arrival is recorded":       {then: all{a.missing()}, now: all{a.unwatched()}, want: "record sources-moved old@1"},
		"a key that arrives rolls":               {then: all{a.lacksKey()}, now: all{a.changed()}, want: "roll changed new@2"},
		"a re-creation with other content rolls": {then: all{a}, now: all{a.changed().asCreated()}, want: "roll changed new@2"},
		"an optional source appears":             {then: all{a.optional().missing()}, now: all{a.optional().asCreated()}, want: "roll changed old@1"},
		"an optional source goes":                {then: all{a.optional()}, now: all{a.optional().missing()}, want: "roll vanished @"},

		"no record":                        {now: all{a}, want: "record first-record old@1"},
		"no record, and a newer source":    {now: all{a.newer()}, want: "roll missed-admission old@1"},
		"a new entry with a newer source":  {then: all{a}, now: all{a, b.newer()}, want: "roll missed-admission old@1 old@1"},
		"a blocked guess is not erased":    {now: all{a.newer(), b.missing()}, want: "keep blocked"},
		"adding an include never rolls":    {then: all{a}, now: all{a, b.included().newer()}, want: "record sources-moved old@1 old@1"},
		"older than the key, so no guess":  {now: all{a.newer()}, alter: func(f *Facts, _ *api.Record) { f.WebhookShouldHaveSeen = false }, want: "record first-record old@1"},
		"a dropped record is put back":     {now: all{a.newer()}, alter: lost, want: "record first-record old@1"},
		"and still shows a change":         {now: all{a.changed()}, alter: lost, want: "roll changed new@2"},
		"a damaged record makes no guess":  {now: all{a.newer()}, alter: func(f *Facts, _ *api.Record) { f.Damaged = true }, want: "record first-record old@1"},
		"a newer format makes no guess":    {then: all{a}, now: all{a.changed().newer()}, alter: func(_ *Facts, r *api.Record) { r.Format++ }, want: "record first-record new@2"},
		"another key, and the same source": {then: all{a}, now: all{a}, alter: otherKey, want: "record rekeyed old@1"},
		"another key, and it has moved on": {then: all{a}, now: all{a.at("2", "old")}, alter: otherKey, want: "roll changed old@2"},
		"due stays due after a revert":     {then: all{a}, now: all{a}, alter: due, want: "roll due old@1"},

		"a consenting source rolls":       {then: all{a.crossNamespace().consents()}, now: all{a.crossNamespace().consents().changed()}, want: "roll changed new@2"},
		"and so does its deletion":        {then: all{a.crossNamespace().consents()}, now: all{a.crossNamespace().missing()}, want: "roll vanished @"},
		"withdrawing consent does not":    {then: all{a.crossNamespace().consents()}, now: all{a.crossNamespace().changed()}, want: "record sources-moved old@"},
		"nor does giving it":              {then: all{a.crossNamespace()}, now: all{a.crossNamespace().consents()}, want: "record sources-moved old@1"},
		"unless the source is newer":      {then: all{a.crossNamespace()}, now: all{a.crossNamespace().consents().newer()}, want: "roll changed old@1"},
		"a create gets a hash":            {occasion: Start, now: all{a}, want: "roll pods-start old@1"},
		"a new template keeps its hash":   {occasion: Start, then: all{a}, now: all{a.at("2", "old")}, want: "record pods-start old@2"},
		"unless the config changed":       {occasion: Start, then: all{a}, now: all{a.changed().unwatched()}, want: "roll pods-start new@2"},
		"or a rollout was due":            {occasion: Start, then: all{a}, now: all{a}, alter: due, want: "roll pods-start old@1"},
		"opting in never writes any hash": {occasion: OptIn, then: all{a}, now: all{a.changed().newer()}, want: "record opted-in new@2"},
	} {
		t.Run(name, func(t *testing.T) {
			f, stored := factsOf(test.occasion, test.now), recordOf(test.then)
			if test.alter != nil {
				test.alter(&f, stored)
			}
			if test.then != nil {
				var err error
				f.Record, err = api.ParseRecord(stored.String())
				f.Damaged = err != nil
			}
			d := Decide(f)
			if got := summary(d); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if len(d.Unread) == 0 && (d.Hash != f.Hash) != (d.Outcome == Roll) {
				t.Errorf("the outcome is %s, and the hash %s", d.Outcome, d.Hash)
			}
			if d.Outcome == Roll && !d.Record.Due.IsZero() {
				t.Error("the rollout is still due")
			}
		})
	}
}

func TestWithoutConsentAllSourcesLookAlike(t *testing.T) {
	ca := secret("ca").crossNamespace()
	visible := func(d Decision) []string {
		return []string{summary(d), d.Record.String(), string(d.Hash), strings.Repeat("missing", len(d.Troubles.Missing)), strings.Repeat("unwatched", len(d.Troubles.Unwatched))}
	}
	withdrawn := factsOf(Reconcile, all{ca})
	withdrawn.Record = recordOf(all{ca.consents()})
	forged := func(s state) *api.Record {
		r := recordOf(all{s.consents()})
		r.Entries[0].Seal = key.Seal(s.Use.Ref, "elsewhere")
		return r
	}
	for history, stored := range map[string]*api.Record{
		"never given": recordOf(all{ca}), "withdrawn": Decide(withdrawn).Record,
		"forged": forged(ca), "forged as unwatched": forged(ca.unwatched()),
	} {
		for _, occasion := range []Occasion{Reconcile, Start, OptIn} {
			decide := func(s state) []string {
				f := factsOf(occasion, all{s})
				f.Record = stored
				return visible(Decide(f))
			}
			states := all{ca, ca.changed().newer(), ca.unwatched()}
			if occasion == Reconcile {
				states = append(states, ca.changed().listed(), ca.unseen())
			}
			for _, state := range states {
				if diff := cmp.Diff(decide(ca.missing()), decide(state)); diff != "" {
					t.Errorf("consent %s, occasion %d: %+v shows:\n%s", history, occasion, state, diff)
				}
			}
		}
	}
}

// remainder excludes keys, and gives the digest of the others.
func (s state) remainder(except source.KeySet, rest api.Digest) state {
	s.Use.Except = except
	if s.Depth == source.Read {
		s.Content.Remainder = api.Remainder{Except: string(except), Digest: rest}
	}
	return s
}

func TestExcludedKeys(t *testing.T) {
	a := secret("a")
	reconcile := func(record *api.Record, s state) Decision {
		f := factsOf(Reconcile, all{s})
		f.Record = record
		return Decide(f)
	}
	first := reconcile(recordOf(all{a.remainder("ca", "rest")}), a.changed().remainder("ca", "rest"))
	if got, want := summary(first), "record sources-moved old@1"; got != want {
		t.Fatalf("a change of the excluded key: got %s, want %s", got, want)
	}
	for name, test := range map[string]struct {
		now  state
		want string
	}{
		"that version takes no second read": {a.changed().listed().remainder("ca", ""), "keep current old@1"},
		"a later one does":                  {a.at("3", "").listed().remainder("ca", ""), "keep unread read:a"},
		"another key rolls":                 {a.at("3", "newer").remainder("ca", "other"), "roll changed newer@3"},
		"a wider exclusion rolls nothing":   {a.changed().remainder("ca,key", "less"), "record sources-moved old@1"},
		"another exclusion rolls":           {a.changed().remainder("key", "other"), "roll changed new@2"},
		"lifting it takes a read":           {a.changed().listed(), "keep unread read:a"},
		"and then rolls":                    {a.changed(), "roll changed new@2"},
	} {
		if got := summary(reconcile(first.Record, test.now)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestTagsOfAnotherKeyAreDropped(t *testing.T) {
	a := secret("a")
	a.Content.Tags = "namevalu"
	f := factsOf(Reconcile, all{a.changed()})
	f.Record = recordOf(all{a})
	f.Record.Key = "other"
	if entry := Decide(f).Postponed(api.WaitHold, "", specWritten).Record.Entries[0]; entry.Tags != "" || entry.Digest != "old" {
		t.Errorf("got %+v", entry)
	}
}
