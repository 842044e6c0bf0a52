package inspect

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A Diff compares the config of two revisions, or that of one with the live sources.
type Diff struct {
	Format   int  `json:"format"`
	Workload Name `json:"workload"`
	// From and To are numbers, or "live".
	From      string      `json:"from"`
	To        string      `json:"to"`
	Keys      []KeyChange `json:"keys"`
	Unchecked []string    `json:"unchecked"`
}

// A KeyChange is one consumed key that differs.
type KeyChange struct {
	Source Name       `json:"source"`
	Key    string     `json:"key"`
	Change Difference `json:"change"`
	// Diff is unified. It is absent for a Secret, and for binary data.
	Diff string `json:"diff,omitempty"`
}

// A Difference is how a key differs.
type Difference string

// The differences.
const (
	KeyAdded   Difference = "added"
	KeyRemoved Difference = "removed"
	KeyChanged Difference = "changed"
)

// Add compares the data that the two sides have of one source.
func (d *Diff) Add(ref api.Ref, before, after source.Data) {
	keys := api.Union(slices.Collect(maps.Keys(before.Values)), slices.Collect(maps.Keys(after.Values)))
	for _, key := range keys {
		then, had := before.Values[key]
		now, has := after.Values[key]
		change := KeyChange{Source: SourceName(ref), Key: key, Change: KeyChanged}
		switch {
		case !had:
			change.Change = KeyAdded
		case !has:
			change.Change = KeyRemoved
		case bytes.Equal(then, now):
			continue
		}
		binary := slices.Contains(before.Binary, key) || slices.Contains(after.Binary, key)
		if ref.Kind == api.ConfigMap && !binary {
			change.Diff = d.unified(change.Source.Local()+"/"+key, string(then), string(now))
		}
		d.Keys = append(d.Keys, change)
	}
}

// unified remarks on a missing last line break only if nothing else differs, since most values have none.
func (d *Diff) unified(path, then, now string) string {
	from, to := d.From+"/"+path, d.To+"/"+path
	if diff := udiff.Unified(from, to, withLastLineBreak(then), withLastLineBreak(now)); diff != "" {
		return diff
	}
	return udiff.Unified(from, to, then, now)
}

func withLastLineBreak(value string) string {
	if value == "" {
		return ""
	}
	return strings.TrimSuffix(value, "\n") + "\n"
}
