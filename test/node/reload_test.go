package node

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

const reloadKey = "restamp.io/reload"

// server runs one of the node's Debian programs in place of the app, with the ConfigMap in that folder.
func server(configMap, folder string, command ...string) option {
	return func(d *appsv1.Deployment) {
		pod, c := &d.Spec.Template.Spec, container(d)
		mount := func(path string, source corev1.VolumeSource) {
			name := fmt.Sprint("volume-", len(pod.Volumes))
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: source.EmptyDir == nil})
		}
		for _, path := range []string{"/lib", "/lib64", "/usr"} {
			mount(path, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}})
		}
		for _, path := range []string{"/run", "/var/lib/nginx", "/data"} {
			mount(path, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		}
		mount(folder, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}})
		c.Command, c.Args = command, nil
		c.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(1000))}
	}
}

func nginx(configMap string) option {
	return server(configMap, "/etc/nginx", "nginx", "-g", "daemon off;")
}

// nginxConfig answers with the colour that nginx has loaded, and under /file with what the kubelet has written.
func nginxConfig(colour string) values {
	const config = `events {}
http {
	access_log off;
	server {
		listen 8080;
		location /config { return 200 "colour=%s"; }
		location /file { alias /etc/nginx/nginx.conf; }
	}
}`
	return values{"nginx.conf": fmt.Sprintf(config, colour)}
}

func withReplicas(n int32) option { return func(d *appsv1.Deployment) { d.Spec.Replicas = &n } }

func serves(ctx context.Context, pod corev1.Pod, path, want string) error {
	reply, err := suite.Client.CoreV1().Pods(pod.Namespace).ProxyGet("http", pod.Name, fmt.Sprint(appPort), path, nil).DoRaw(ctx)
	if err == nil && !strings.Contains(string(reply), want) {
		return fmt.Errorf("%s serves %q under %s, want %q", pod.Name, reply, path, want)
	}
	return err
}

// timeUntilServed looks often, so that it can tell seconds apart.
func (a *app) timeUntilServed(since time.Time, pod corev1.Pod, path, want string) time.Duration {
	a.t.Helper()
	for err := serves(a.t.Context(), pod, path, want); err != nil; err = serves(a.t.Context(), pod, path, want) {
		if time.Since(since) > patience {
			a.t.Fatal(err)
		}
		time.Sleep(200 * time.Millisecond)
	}
	return time.Since(since)
}

func TestNginxReloadsBeforeTheKubeletWould(t *testing.T) {
	ns := newNamespace(t)
	ns.setConfigMap("site", nginxConfig("red"))
	web := ns.deploy("web", nginx("site"), annotation(reloadKey, "exec nginx -s reload"), annotation("restamp.io/settle", "0"))
	before := web.wantCurrent(values{"colour": "red"})
	unaided := ns.deploy("unaided", nginx("site"), notOptedIn)
	unaidedPod := unaided.wantRolledOut(values{"colour": "red"})

	// A kubelet syncs a new pod several times, and then at intervals. The write that is timed comes just after a sync.
	for _, colour := range []string{"green", "grey"} {
		ns.setConfigMap("site", nginxConfig(colour))
		unaided.timeUntilServed(time.Now(), unaidedPod, "file", colour)
	}
	written := time.Now()
	ns.setConfigMap("site", nginxConfig("blue"))
	reloaded := web.timeUntilServed(written, before, "config", "blue")
	web.awaitState("rolling")
	refreshed := unaided.timeUntilServed(written, unaidedPod, "file", "blue")
	t.Logf("nginx served the new value after %.1f s; unaided, the kubelet wrote the file after %.1f s", reloaded.Seconds(), refreshed.Seconds())

	wantSameContainer(t, before, web.wantCurrent(values{"colour": "blue"}))
	web.wantRevisions(1)
	unaided.wantValues(unaidedPod, values{"colour": "red"})
	_, err := ns.restamp("audit", web.String())
	must(t, err)
}

func TestPrometheusRefusesABadConfigAtTheFirstPod(t *testing.T) {
	ns := newNamespace(t)
	labelled := func(colour string) values {
		return values{"prometheus.yml": "global: {external_labels: {colour: " + colour + "}}"}
	}
	ns.setConfigMap("scrape", labelled("red"))
	prometheus := ns.deploy("prometheus", withReplicas(2), annotation(reloadKey, "http://:8080/-/reload"),
		server("scrape", "/etc/prometheus", "prometheus", "--web.enable-lifecycle", "--web.listen-address=:8080",
			"--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/data"))
	wantAll := func(colour string) []corev1.Pod {
		t.Helper()
		pods := prometheus.pods()
		for _, pod := range pods {
			ns.eventually(func(ctx context.Context) error { return serves(ctx, pod, "api/v1/status/config", "colour: "+colour) })
		}
		return pods
	}
	_, err := ns.restamp("wait", prometheus.String())
	must(t, err)
	before := wantAll("red")

	const misspelt = "no_such_field"
	ns.setConfigMap("scrape", values{"prometheus.yml": misspelt + ": true"})
	out := ns.wantRefusal("wait", prometheus.String())
	if want := before[0].Name + " has answered with HTTP status 500"; !strings.Contains(out, want) {
		t.Errorf("wait does not say %q:\n%s", want, out)
	}
	const accepted = "prometheus_config_last_reload_successful "
	must(t, serves(t.Context(), before[0], "metrics", accepted+"0"))
	must(t, serves(t.Context(), before[1], "metrics", accepted+"1"))
	if told := out + diagnosis(t.Context(), ns.name); strings.Contains(told, misspelt) {
		t.Errorf("Prometheus's reply has got out:\n%s", told)
	}

	ns.setConfigMap("scrape", labelled("blue"))
	_, err = ns.restamp("wait", prometheus.String())
	must(t, err)
	for i, pod := range prometheus.pods() {
		must(t, serves(t.Context(), pod, "api/v1/status/config", "colour: blue"))
		wantSameContainer(t, before[i], pod)
	}
	prometheus.wantRevisions(1)
}

// A kubelet that is reconnecting can see the annotation before the new content, and the first call then brings nothing.
// A restart of the API server does not always cause that, so here the app passes over its first call too.
func TestReloadOutlastsALostAnnotation(t *testing.T) {
	const allButFirst = `exec /busybox sh -c "if [ -e /run/called ]; then nginx -s reload; else : >/run/called; fi"`
	ns := newNamespace(t)
	ns.setConfigMap("site", nginxConfig("red"))
	web := ns.deploy("web", nginx("site"), annotation(reloadKey, allButFirst), annotation("restamp.io/settle", "0"))
	before := web.wantCurrent(values{"colour": "red"})

	must(t, suite.CrashAPIServer()(t.Context()))
	ns.setConfigMap("site", nginxConfig("blue"))
	ns.eventually(func(context.Context) error {
		out, err := ns.restamp("status", web.String())
		if err == nil && !strings.Contains(out, "1 of 1 pods have reloaded") {
			return fmt.Errorf("the pod has not been called: %s", out)
		}
		return err
	})
	web.wantValues(before, values{"colour": "red"})
	web.awaitState("rolling")
	ns.wantRefusal("audit", web.String())

	wantSameContainer(t, before, web.wantCurrent(values{"colour": "blue"}))
	web.wantRevisions(1)
}
