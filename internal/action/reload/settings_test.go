package reload

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/source"
)

// podWith has a ConfigMap volume for each name that a container mounts.
func podWith(containers ...corev1.Container) *corev1.PodSpec {
	pod := &corev1.PodSpec{}
	for _, c := range containers {
		if strings.HasPrefix(c.Name, "init") {
			pod.InitContainers = append(pod.InitContainers, c)
		} else {
			pod.Containers = append(pod.Containers, c)
		}
	}
	for _, name := range []string{"a", "b"} {
		from := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: from}})
	}
	return pod
}

func mounting(name string, volumes ...string) corev1.Container {
	c := corev1.Container{Name: name}
	if name == "app" {
		c.Ports = []corev1.ContainerPort{{Name: "web", ContainerPort: 9090}, {Name: "dns", ContainerPort: 53, Protocol: "UDP"}}
	}
	for _, volume := range volumes {
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume})
	}
	return c
}

func describe(m method, err error) string {
	switch {
	case err != nil:
		return "error: " + err.Error()
	case m.request != nil:
		return m.request.verb + " " + m.request.url.String()
	case m.command != nil:
		return fmt.Sprintf("%s %q", m.container, m.command)
	default:
		return "files"
	}
}

func TestMethodsAsPeopleTypeThem(t *testing.T) {
	pod := podWith(mounting("app", "a"), mounting("helper"))
	for want, texts := range map[string][]string{
		"files": {"files", " Files\n", "file"},
		"POST http://localhost:9090/-/reload": {
			"http://:9090/-/reload", ":9090/-/reload", "9090/-/reload", "localhost:9090/-/reload", ":web/-/reload",
			"HTTP://LocalHost:9090/-/reload", "127.0.0.1:9090/-/reload", "http://[::1]:web/-/reload", "post  :9090/-/reload",
		},
		"GET https://localhost:443/Reload?a=b": {"GET https://localhost/Reload?a=b", "get https:///Reload?a=b"},
		"PUT http://localhost:80":              {"PUT http://localhost"},
		`app ["nginx" "-s" "reload"]`: {
			"exec nginx -s reload", "exec: nginx  -s reload\n", "EXEC -- nginx -s reload", "exec -c app nginx -s reload",
			"exec --container=app -- nginx -s reload", `exec ["nginx", "-s", "reload"]`,
		},
		`app ["psql" "-c" "RELOAD; -- é"]`:       {`exec psql -c "RELOAD; -- é"`, `exec psql -c 'RELOAD; -- é'`},
		`app ["sh" "-c" "kill -HUP $(cat pid)"]`: {`exec sh -c 'kill -HUP $(cat pid)'`},
		`helper ["pkill" "-HUP" "app"]`:          {"exec -c helper pkill -HUP app"},
	} {
		for _, text := range texts {
			if got := describe(parseMethod(text, pod)); got != want {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestMethodsThatAreRefused(t *testing.T) {
	pod := podWith(mounting("app", "a"), mounting("helper"), mounting("init"))
	for want, texts := range map[string][]string{
		"only the pod itself": {
			"http://example.com:9090/reload", "app.shop.svc/reload", "http://10.0.0.1:80", "http://localhost.example.com/",
			"http://[::2]:80/",
		},
		`write "files"`:  {"true", "filez", "files please", "nginx -s reload", "GET", "DELETE :9090/", ":9090/a b"},
		"name the port":  {"/-/reload"},
		"TCP port":       {":metrics/reload", ":dns/", ":0/", ":65536/", "http://localhost:80@example.com/"},
		"no shell":       {"exec a && b", "exec kill -HUP $(cat pid)", "exec a; b", "exec a > b", "exec a $B", "exec a # b", "exec a\nb"},
		"not closed":     {`exec a "b`, `exec ["a"`},
		"name a program": {"exec", "exec -c app", `exec ""`, "exec -it a", "exec []"},
		"no container":   {"exec -c other a", "exec -c init a"},
		"path of a URL":  {":9090/%zz"},
	} {
		for _, text := range texts {
			if got := describe(parseMethod(text, pod)); !strings.HasPrefix(got, "error") || !strings.Contains(got, want) {
				t.Errorf("%q: got %s, want an error with %q", text, got, want)
			}
		}
	}
}

func TestWhichUsesReload(t *testing.T) {
	bySubPath := mounting("app", "a", "b")
	bySubPath.VolumeMounts[1].SubPath = "key"
	sidecar := mounting("init-sidecar", "b")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	for name, tc := range map[string]struct {
		text string
		pod  *corev1.PodSpec
		want string
	}{
		"every volume":                     {"exec a", podWith(mounting("app", "a", "b")), "ab"},
		"no subPath":                       {"files", podWith(bySubPath), "a"},
		"nothing that was rendered":        {"files", podWith(mounting("app", "a", "b"), mounting("init", "b")), "a"},
		"a sidecar's too":                  {"files", podWith(mounting("app", "a"), sidecar), "ab"},
		"only the named container's":       {"exec -c other a", podWith(mounting("app", "a"), mounting("other", "b")), "b"},
		"only those of the port's":         {":9090/", podWith(mounting("app", "a"), mounting("other", "b")), "a"},
		"all, for a port that none has":    {":8000/", podWith(mounting("app", "a"), mounting("other", "b")), "ab"},
		"all, for one that mounts none":    {"exec -c other a", podWith(mounting("app", "a", "b"), mounting("other")), "ab"},
		"none, unless one of two is named": {"exec a", podWith(mounting("app", "a"), mounting("other", "a")), ""},
	} {
		m, err := parseMethod(tc.text, tc.pod)
		var names []string
		for _, use := range source.UsesOf("shop", tc.pod) {
			if err == nil && m.reaches(use, tc.pod) {
				names = append(names, use.Name)
			}
		}
		if got := strings.Join(names, ""); got != tc.want {
			t.Errorf("%s: got %q and the error %v, want %q", name, got, err, tc.want)
		}
	}
}

func FuzzRequestsStayInThePod(f *testing.F) {
	for _, seed := range []string{":9090/-/reload", "GET https://localhost:web//example.com", ":80?@example.com", "exec a 'b'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseMethod(text, podWith(mounting("app", "a")))
		if err == nil && m.request != nil && (m.request.url.Hostname() != "localhost" || m.request.url.User != nil) {
			t.Errorf("%q leads to %v", text, m.request.url)
		}
	})
}
