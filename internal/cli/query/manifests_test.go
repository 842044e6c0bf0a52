package query

import (
	"strings"
	"testing"
)

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	const web, db = "kind: Deployment\nmetadata:\n  name: web\n", "kind: Secret\nmetadata:\n  name: db\n"
	for name, text := range map[string]string{
		"two documents":         web + "---\n" + db,
		"empty ones between":    "---\n# Source: chart\n---\n" + web + "--- # next\n" + db + "---\n",
		"from Windows":          strings.ReplaceAll("\ufeff"+web+"---\n"+db, "\n", "\r\n"),
		"from PowerShell":       "\xff\xfe" + strings.Join(strings.Split(web+"---\n"+db, ""), "\x00") + "\x00",
		"a stream of JSON":      `{"kind":"Deployment","metadata":{"name":"web"}} {"kind":"Secret","metadata":{"name":"db"}}`,
		"a List":                "kind: List\nitems:\n- {kind: Deployment, metadata: {name: web}}\n- {kind: Secret, metadata: {name: db}}\n",
		"other things as items": web + "items: 3\n---\n" + db,
	} {
		objects, err := decodeAll(strings.NewReader(text))
		var got []string
		for _, object := range objects {
			if object.Kind != "" {
				got = append(got, object.Kind+"/"+object.Metadata.Name)
			}
		}
		if err != nil || strings.Join(got, " ") != "Deployment/web Secret/db" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
