package api

import (
	"encoding/json"
	"slices"
	"strings"
)

// Pins is the annotation that ties a revision to the content of its sources. It is empty if none is pinned.
type Pins string

// A Pin stands for the content of one use, as a record's entry does.
type Pin struct {
	Ref    string      `json:"ref"`
	Keys   Fingerprint `json:"keys,omitempty"`
	Digest Digest      `json:"digest"`
}

// A PinList is Pins, parsed.
type PinList struct {
	// Key made the digests, but for those that an undo has kept from an earlier revision.
	Key     KeyID `json:"key"`
	Sources []Pin `json:"sources"`
}

// Parse takes what cannot be read for no pins.
func (p Pins) Parse() (list PinList) {
	if p == "" || strings.Count(string(p), ",") > maxValues || json.Unmarshal([]byte(p), &list) != nil {
		return PinList{}
	}
	list.Sources = slices.DeleteFunc(list.Sources, func(pin Pin) bool { return isNoRef(pin.Ref) || pin.Digest == "" })
	return list
}

// Pins is the annotation's value.
func (l PinList) Pins() Pins {
	if len(l.Sources) == 0 {
		return ""
	}
	text, _ := json.Marshal(l) // Strings always encode.
	return Pins(text)
}

// Find returns the pin for the same keys of the same source.
func (l PinList) Find(like Entry) (Pin, bool) {
	i := slices.IndexFunc(l.Sources, func(pin Pin) bool { return pin.Ref == like.Ref && pin.Keys == like.Keys })
	if i >= 0 {
		return l.Sources[i], true
	}
	return Pin{}, false
}

// Refs names the pinned sources.
func (l PinList) Refs() (refs []string) {
	for _, pin := range l.Sources {
		refs = append(refs, pin.Ref)
	}
	return Union(refs, nil)
}

// Differing names the pinned sources for which the record has other content.
func (l PinList) Differing(record *Record) (refs []string) {
	for _, entry := range record.Entries {
		if pin, pinned := l.Find(entry); pinned && pin.Digest != entry.Digest {
			refs = append(refs, pin.Ref)
		}
	}
	return Union(refs, nil)
}
