package api

import "testing"

func TestParseRef(t *testing.T) {
	db, flags := Ref{"ns", Secret, "db"}, Ref{"ns", ConfigMap, "flags"}
	for text, want := range map[string]Ref{
		"secret/db": db, "Secrets/db": db, "ns/secret/db": db,
		"ConfigMap/flags": flags, "configmaps/flags": flags, "cm/flags": flags,
		"other/secret/ca.crt": {"other", Secret, "ca.crt"},
	} {
		if got, err := ParseRef(text, "ns"); got != want || err != nil {
			t.Errorf("ParseRef(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"db", "pod/db", "secret/", "secret/DB", "secret/db-*", "secret/..", "/secret/db", "a/b/secret/db"} {
		if got, err := ParseRef(text, "ns"); err == nil {
			t.Errorf("ParseRef(%q) = %v", text, got)
		}
	}
}
