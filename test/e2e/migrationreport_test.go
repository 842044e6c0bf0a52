package e2e

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

// peer creates a workload that looks like one. No container runs here.
func (ns *namespace) peer(image string, env []corev1.EnvVar, args ...string) {
	ns.t.Helper()
	ns.deployment("peer", label(enabledKey, "false"), func(m *manifest) {
		m.container().Image, m.container().Env, m.container().Args = image, env, args
	}).create()
}

// wantMigration asserts each finding as its check and its workload, and the values, which the chart has to accept. It returns the commands.
func (ns *namespace) wantMigration(from, values string, want ...string) (mends []finding) {
	t := ns.t
	t.Helper()
	var report struct {
		Checks []struct {
			finding
			Workload struct{ Kind, Name string }
		}
		Values json.RawMessage
	}
	admin := ns.administrator()
	// Other tests install Argo's CRD, which cannot be listed for a moment afterwards.
	eventually(t, func() error {
		out := admin.ask("doctor", "--from", from, "-o", "json")
		if strings.Contains(out, `"unchecked"`) {
			return errors.New(out)
		}
		return json.Unmarshal([]byte(out), &report)
	})
	var got []string
	for _, check := range report.Checks {
		about, _, _ := strings.Cut(check.Message, ":")
		if check.Workload.Name != "" {
			about = check.Workload.Kind + "/" + check.Workload.Name
		}
		if check.Result != "ok" {
			got = append(got, check.Name+" "+about)
		}
		if check.Command != "" {
			mends = append(mends, check.finding)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	compact := string(toJSON(t, report.Values))
	if compact != values {
		t.Errorf("the values are %s, want %s", compact, values)
	}
	ns.helm("template", "restamp", "../../manifests/chart", "--set-json", compact)
	return mends
}

func TestMigrationReportNamesEachDifferenceFromReloader(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	ignored := ns.neighbour()
	selector := "kubernetes.io/metadata.name in (" + ns.name + "," + ignored.name + ",kube-system)"
	ns.peer("ghcr.io/stakater/reloader:v1.4.21", []corev1.EnvVar{{Name: "ALERT_ON_RELOAD", Value: "true"}},
		"--log-level", "debug", "--namespace-selector="+selector, "--namespaces-to-ignore", ignored.name, "--resource-label-selector=team:*,tier:web",
		"--secret-annotation=example.com/secrets", "--enable-csi-integration", "--reload-on-create=false", "--reload-on-delete=true", "--resources-to-ignore=configMaps")

	auto := withoutLabel(annotation(reloaderAutoKey, "true"))
	ns.deployment("same", auto, replicas(0)).create()
	ns.deployment("unrelated", withoutLabel(), replicas(0)).create()
	ns.deployment("renamed", withoutLabel(annotation("example.com/secrets", "db")), replicas(0)).create()
	ns.deployment("csi", withoutLabel(annotation("secretproviderclass.reloader.stakater.com/auto", "true")), replicas(0)).create()
	ignored.deployment("ignored", withoutLabel(annotation("example.com/secrets", "db")), replicas(0)).create()
	ns.kubectl("create", "cronjob", "nightly", "--image=app", "--schedule=0 0 1 1 *")
	ns.kubectl("create", "job", "once", "--image=app")
	ns.kubectl("create", "job", "plain", "--image=app")
	ns.kubectl("annotate", "cronjob/nightly", "job/once", reloaderAutoKey+"=true")
	ns.kubectl("create", "deployment", "dns", "--image=app", "--replicas=0", "--namespace=kube-system")
	defer ns.kubectl("delete", "deployment/dns", "--namespace=kube-system")
	ns.kubectl("annotate", "deployment/dns", reloaderAutoKey+"=true", "--namespace=kube-system")

	values := `{"optIn":["reloader"],"configSelector":"team,tier=web","excludeNamespaces":["` + ignored.name + `"],"namespaceSelector":"` + selector +
		`","ignoreConfigMaps":true,"ignoreCreated":true,"csi":{"enabled":true},"jobs":{"enabled":true,"reloader":true}}`
	lasting := []string{
		"flags --reload-on-delete", "flags --secret-annotation", "flags ALERT_ON_RELOAD",
		"jobs cronjob.batch/nightly", "jobs job.batch/once", "namespaces deployment/dns",
	}
	ns.wantMigration("reloader", values, append(lasting, "annotations deployment/renamed")...)[0].paste(t)
	ns.wantMigration("Reloader", values, lasting...)
	wantText(t, ns.administrator().ask("doctor", "--from", "reloader"), "optIn:\n  - reloader\n", "serves 6 of")
}

func TestMigrationReportFollowsRenamedAnnotationsToTheirWorkloads(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	ns.peer("stakater/reloader:v1.4.21", nil, "--namespaces="+ns.name, "--auto-annotation=example.com/auto",
		"--auto-search-annotation=example.com/search", "--search-match-annotation=example.com/match", "--ignore-annotation=example.com/ignore")
	ns.kubectl("patch", "deployment/peer", "--type=json", "--patch",
		`[{"op":"add","path":"/spec/template/spec/containers/0/envFrom","value":[{"configMapRef":{"name":"settings"}}]}]`)
	matched, ignored := ns.secret("matched").annotated("example.com/match", "true").save(), ns.configMap("app-1").annotated("example.com/ignore", "true").save()
	for name, options := range map[string][]option{
		"searches": {envFrom(matched), podAnnotation("example.com/search", "true")},
		"pattern":  {annotation("configmap.reloader.stakater.com/reload", "app-.*")},
		"lists":    {envFrom(ignored), annotation("secret.reloader.stakater.com/reload", matched.name)},
		"dormant":  {annotation(reloaderAutoKey, "true")},
	} {
		ns.deployment(name, withoutLabel(options...), replicas(0)).create()
	}

	values := `{"optIn":["reloader"],"configSelector":"owner!=helm","namespaces":["` + ns.name + `"],"ignoreCreated":true,"ignoreDeleted":true}`
	lasting := []string{
		"flags --auto-annotation", "flags --auto-search-annotation", "flags --search-match-annotation", "flags --ignore-annotation", "flags envFrom",
		"annotations deployment/dormant",
	}
	for _, mend := range ns.wantMigration("reloader", values, append(lasting, "annotations deployment/searches", "annotations deployment/searches", "annotations deployment/pattern")...) {
		mend.paste(t)
	}
	ns.wantMigration("reloader", values, lasting...)
}

func TestMigrationReportOnAutoReloadAllAndArgoRollouts(t *testing.T) {
	ns := newArgoNamespace(t)
	own := []corev1.EnvVar{{Name: "KUBERNETES_NAMESPACE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}}}
	ns.peer("stakater/reloader:v1.4.21", own, "--auto-reload-all=true", "--ignored-workload-types=jobs")
	ns.deployment("covered", withoutLabel(), replicas(0)).create()
	ns.workload(argoRollout, "canary", withoutLabel(annotation(reloaderAutoKey, "true"))).create()
	ns.kubectl("create", "job", "once", "--image=app")

	values := `{"optIn":["reloader","namespace"],"configSelector":"owner!=helm","namespaces":["` + ns.name + `"],"ignoreCreated":true,"ignoreDeleted":true}`
	ns.wantMigration("reloader", values, "namespaces deployment/covered", "kinds rollout.argoproj.io/canary")[0].paste(t)
	ns.wantMigration("reloader", values, "kinds rollout.argoproj.io/canary")
}

func TestMigrationReportNamesEachDifferenceFromWave(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	owner := ns.neighbour()
	ns.peer("quay.io/wave-k8s/wave:v0.11.0", nil, "-namespaces="+ns.name+","+owner.name, "--update-rate", "5")
	silent, consenting := owner.secret("silent").annotated(consentKey, "another").save(), owner.secret("consenting").allowing(ns).save()
	for _, s := range []*source{silent, consenting} {
		ns.deployment(s.name, withoutLabel(annotation(waveUpdateKey, "true")), annotation(waveSecretsKey, owner.name+"/"+s.name), replicas(0)).create()
	}

	values := `{"optIn":["wave"],"configSelector":"owner!=helm","namespaces":["` + ns.name + `","` + owner.name + `"]}`
	ns.wantMigration("wave", values, "flags --update-rate", "consent deployment/silent")[0].paste(t)
	ns.wantMigration("wave", values, "flags --update-rate")
	wantText(t, owner.kubectl("get", silent.ref(), "--output=yaml"), "another,"+ns.name)
}

func TestMigrationReportKnowsOtherEditionsOfReloader(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	ns.peer("example.com/mirror/reloader-enterprise:v2", nil,
		"--namespaces="+ns.name, "--secret-exclude-annotation=example.com/skip", "--brand-new", "--log-format=json")
	ns.deployment("theirs", withoutLabel(annotation(reloaderAutoKey, "true"), annotation("example.com/skip", "db")), replicas(0)).create()
	ns.deployment("ours", byLabel(), replicas(0)).create()

	values := `{"optIn":["reloader"],"configSelector":"owner!=helm","namespaces":["` + ns.name + `"],"ignoreCreated":true,"ignoreDeleted":true}`
	ns.wantMigration("reloader", values, "flags --secret-exclude-annotation", "flags --brand-new", "annotations deployment/theirs")
	wantText(t, ns.administrator().ask("doctor", "--from", "reloader"), "serves 1 of")
}
