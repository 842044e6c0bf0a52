package api

import (
	"strings"
	"testing"
)

func TestRecordDropsAChangeWithATenantsText(t *testing.T) {
	for change, want := range map[string]string{
		`{"ref":"configmap/app","keys":["a","B_1"],"more":2,"removed":1,"by":"helm","at":"2027-01-04T00:00:00Z"}`: "configmap/app: keys a, B_1 and 2 more, 1 key removed, written by helm at 2027-01-04T00:00:00Z",
		`{"ref":"configmap/app","by":"call @everyone"}`:                                                           "",
		`{"ref":"configmap/app","keys":["a b"]}`:                                                                  "",
		`{"ref":"<b>","keys":["a"]}`:                                                                              "",
		`{"ref":"configmap/app","more":1}`:                                                                        "",
	} {
		record, err := ParseRecord(`{"v":1,"key":"k","sources":[],"changes":[` + change + `]}`)
		if err != nil {
			t.Fatal(err)
		}
		if got := DescribeChanges(record.Changes); got != want {
			t.Errorf("%s: got %q, want %q", change, got, want)
		}
	}
}

func TestRecordKeepsItsTagsWithinTheLimit(t *testing.T) {
	var r Record
	for _, keys := range []int{MaxTags - 1, 2, 1} {
		r.Add(Entry{Tags: Tags(strings.Repeat("x", 2*TagPart*keys))})
	}
	if a, b, c := r.Entries[0].Tags.Count(), r.Entries[1].Tags.Count(), r.Entries[2].Tags.Count(); a != MaxTags-1 || b != 0 || c != 1 {
		t.Errorf("the entries have %d, %d and %d tags", a, b, c)
	}
}
