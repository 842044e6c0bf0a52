package reload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A method is how an app takes new files. With neither a request nor a command, it watches them.
type method struct {
	request *request
	command []string
	// container runs the command or declares the request's port. It is empty if none is known to.
	container string
}

// A request goes to a pod's own loopback address.
type request struct {
	verb string
	// url has the port's number.
	url *url.URL
}

var (
	errNoMethod = errors.New(`write "files", an address such as "http://:9090/-/reload", ` +
		`or a command such as "exec nginx -s reload"`)
	errNoShell = errors.New(`the command runs with no shell, so quote what is special to one, ` +
		`or write "exec sh -c 'COMMAND'"`)
)

var (
	// quoted matches the text that a shell would take literally, and shellSyntax what it would not.
	quoted      = regexp.MustCompile(`\\.|'[^']*'|"(?:\\.|[^"\\])*"`)
	shellSyntax = regexp.MustCompile("[;&|<>$`\n]|(^|\\s)#")

	firstWord = regexp.MustCompile(`(?s)^(\S*)\s*(.*)$`)
	address   = regexp.MustCompile(`^(?:(?i:(https?))://)?(\[[^]]*]|[^:/?\s]*)(?::([^/?]*))?([/?]\S*)?$`)
)

// parseMethod reads restamp.io/reload, for pods with that spec.
func parseMethod(text string, pod *corev1.PodSpec) (method, error) {
	word, rest := cutWord(text)
	switch verb := strings.ToUpper(strings.TrimSuffix(word, ":")); verb {
	case "FILES", "FILE":
		if rest != "" {
			return method{}, errNoMethod
		}
		return method{}, nil
	case "EXEC":
		return parseCommand(rest, pod)
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch:
		return parseRequest(verb, rest, pod)
	default:
		return parseRequest(http.MethodPost, strings.TrimSpace(text), pod)
	}
}

func cutWord(text string) (word, rest string) {
	parts := firstWord.FindStringSubmatch(strings.TrimSpace(text))
	return parts[1], parts[2]
}

func parseRequest(verb, text string, pod *corev1.PodSpec) (method, error) {
	parts := address.FindStringSubmatch(text)
	if parts == nil || !strings.ContainsAny(text, ":/") {
		return method{}, errNoMethod
	}
	scheme, host, port, path := strings.ToLower(parts[1]), strings.ToLower(parts[2]), parts[3], parts[4]
	if _, err := strconv.Atoi(host); err == nil && port == "" {
		host, port = "", host
	}
	if !slices.Contains([]string{"", "localhost", "127.0.0.1", "[::1]", "0.0.0.0"}, host) {
		return method{}, errors.New(`restamp calls only the pod itself, so leave the host out, as in "http://:9090/-/reload"`)
	}
	if port == "" && scheme == "" && host == "" {
		return method{}, errors.New(`name the port, as in ":9090/-/reload"`)
	}
	if port == "" && scheme == "https" {
		port = "443"
	}

	number, container, err := findPort(cmp.Or(port, "80"), pod)
	if err != nil {
		return method{}, err
	}
	target, err := url.Parse(fmt.Sprintf("%s://localhost:%d%s", cmp.Or(scheme, "http"), number, path))
	if err != nil {
		return method{}, errors.New("that is not the path of a URL")
	}
	return method{request: &request{verb: verb, url: target}, container: container}, nil
}

// findPort takes a number or a name. No container has to declare a number.
func findPort(port string, pod *corev1.PodSpec) (number int, container string, err error) {
	number, notNumber := strconv.Atoi(port)
	for _, c := range runningContainers(pod) {
		for _, declared := range c.Ports {
			isTCP := cmp.Or(declared.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP
			if isTCP && (declared.Name == port || int(declared.ContainerPort) == number) {
				return int(declared.ContainerPort), c.Name, nil
			}
		}
	}
	if notNumber != nil || len(validation.IsValidPortNum(number)) > 0 {
		return 0, "", fmt.Errorf("%.20q is neither a port's number nor the name of a container's TCP port", port)
	}
	return number, "", nil
}

// parseCommand reads what follows "exec". As for kubectl exec, -c names a container and -- may follow.
func parseCommand(text string, pod *corev1.PodSpec) (m method, err error) {
	switch word, rest := cutWord(text); {
	case word == "-c", word == "--container":
		m.container, text = cutWord(rest)
	case strings.HasPrefix(word, "-c="), strings.HasPrefix(word, "--container="):
		_, m.container, _ = strings.Cut(word, "=")
		text = rest
	}
	if word, rest := cutWord(text); word == "--" {
		text = rest
	}
	if m.command, err = splitCommand(text); err != nil {
		return method{}, err
	}

	named := func(c corev1.Container) bool { return c.Name == m.container }
	switch mounters := mounters(pod); {
	case m.container != "" && !slices.ContainsFunc(runningContainers(pod), named):
		return method{}, fmt.Errorf("the pod has no container %.63q that keeps running", m.container)
	case m.container != "":
	case len(mounters) > 1:
		return method{}, fmt.Errorf(`several containers mount config, so name one, as in "exec -c %.63s ..."`, mounters[0])
	case len(mounters) == 1:
		m.container = mounters[0]
	}
	return m, nil
}

// splitCommand takes words as a shell quotes them, or a JSON list.
func splitCommand(text string) (command []string, err error) {
	switch {
	case strings.HasPrefix(text, "["):
		err = json.Unmarshal([]byte(text), &command)
	case shellSyntax.MatchString(quoted.ReplaceAllString(text, "x")):
		return nil, errNoShell
	default:
		command, err = shlex.Split(text)
	}
	switch {
	case err != nil:
		return nil, errors.New("a quote or a bracket is not closed")
	case len(command) == 0, command[0] == "", strings.HasPrefix(command[0], "-"):
		return nil, errors.New(`name a program, as in "exec nginx -s reload"`)
	}
	return command, nil
}
