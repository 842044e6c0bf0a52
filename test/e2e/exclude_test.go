package e2e

import (
	"testing"
)

func TestExcludedKeyRollsNothingUntilTheExclusionIsLifted(t *testing.T) {
	ns := newNamespace(t)
	release := ns.privateRelease().install()
	admin, tls := ns.administrator(), ns.secret("tls").with("ca.crt", "1").with("ca.key", "1").save()
	w := ns.deployment("web", volume(tls)).create()
	w.edit(annotation(excludeKey, "secret/tls/ca.crt"))
	w.wantWarnings(0)
	w.wantRollouts(0)

	tls.with("ca.crt", "2").save()
	w.wantRollouts(0)
	admin.awaitState(w, "current")
	admin.awaitLines([]string{"explain", w.String()}, "it excludes the key ca.crt")

	w.edit(annotation(excludeKey, "secret/tls/ca.crt, secret/tls/ca.key"))
	w.wantRollouts(0)
	release.whileDown(func() { tls.without("ca.key").save() })
	w.wantRollouts(0)
	w.wantRolledBy(tls)

	tls.with("ca.crt", "3").save()
	w.wantRollouts(1)
	w.edit(noAnnotation(excludeKey))
	w.wantRollouts(2)
}

func TestExclusionThatIsLikelyAMistakeGetsAWarning(t *testing.T) {
	ns := newNamespace(t)
	tls := ns.secret("tls").save()
	for name, tc := range map[string]struct {
		use           option
		item, warning string
	}{
		"name":    {volume(tls), "secret/tsl", "consumes nothing that matches secret/tsl"},
		"key":     {env(tls), "secret/tls/other", "consumes nothing that matches secret/tls/other"},
		"subpath": {volume(tls, subPath), "secret/tls", "never refreshes a file that is mounted by subPath"},
	} {
		ns.deployment(name, tc.use, annotation(excludeKey, tc.item)).create().wantWarning(tc.warning)
	}
}
