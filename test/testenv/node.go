package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Node is a Node object, with a stand-in for its kubelet that serves logs to the API server.
type Node struct {
	Name   string
	client client.Client
	server *httptest.Server

	mu       sync.Mutex
	logs     map[client.ObjectKey]*containerLog
	requests int
	broken   bool
}

type containerLog struct {
	lines []logLine
	ended bool
	// container, if set, is the only one whose log has the lines.
	container string
}

type logLine struct {
	at   time.Time
	text string
}

// StartNode registers a node that is ready.
func StartNode(ctx context.Context, c client.Client, name string) (*Node, error) {
	n := &Node{Name: name, client: c, logs: map[client.ObjectKey]*containerLog{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", n.serveLog)
	n.server = httptest.NewTLSServer(mux)
	return n, errors.Join(c.Create(ctx, &corev1.Node{Name: name}), n.SetReady(ctx, corev1.ConditionTrue))
}

// SetReady does what the kubelet, or for Unknown the node controller, would.
func (n *Node) SetReady(ctx context.Context, ready corev1.ConditionStatus) error {
	return n.client.Status().Update(ctx, &corev1.Node{Name: n.Name, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(n.server.Listener.Addr().(*net.TCPAddr).Port)}},
		Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.Now()}},
	}})
}

// Close stops serving logs.
func (n *Node) Close() {
	n.server.CloseClientConnections()
	n.server.Close()
}

func (n *Node) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

// Run binds a pod to the node and starts its first container, with an empty log.
func (n *Node) Run(ctx context.Context, pod *corev1.Pod) error {
	key := client.ObjectKeyFromObject(pod)
	n.End(key)
	n.locked(func() { n.logs[key] = &containerLog{} })
	binding := &corev1.Binding{UID: pod.UID, Target: corev1.ObjectReference{Name: n.Name}}
	if err := n.client.SubResource("binding").Create(ctx, pod, binding); err != nil {
		return err
	}
	return SetStatus(ctx, n.client, key, NewRunningStatus(pod.Spec.Containers[0].Name))
}

// Print adds lines to a pod's log.
func (n *Node) Print(pod client.ObjectKey, text string) { n.PrintAt(pod, time.Now(), text) }

// RedirectOutput makes a pod's lines appear in one container's log only.
func (n *Node) RedirectOutput(pod client.ObjectKey, container string) {
	n.locked(func() { n.logs[pod].container = container })
}

// PrintAt adds lines with the given timestamp to a pod's log.
func (n *Node) PrintAt(pod client.ObjectKey, timestamp time.Time, text string) {
	n.locked(func() {
		log := n.logs[pod]
		for line := range strings.SplitSeq(text, "\n") {
			log.lines = append(log.lines, logLine{timestamp, line})
		}
	})
}

// End ends a pod's log, and returns its last lines as a kubelet would keep them.
func (n *Node) End(pod client.ObjectKey) (tail string) {
	n.locked(func() {
		if log := n.logs[pod]; log != nil {
			log.ended = true
			for _, line := range log.lines {
				tail += line.text + "\n"
			}
		}
	})
	return tail[max(0, len(tail)-2048):]
}

// Exit ends a pod's container for good.
func (n *Node) Exit(ctx context.Context, pod *corev1.Pod, code int32) error {
	key, status := client.ObjectKeyFromObject(pod), NewExitedStatus(pod.Spec.Containers[0].Name, code)
	if tail := n.End(key); code != 0 {
		status.ContainerStatuses[0].State.Terminated.Message = tail
	}
	return SetStatus(ctx, n.client, key, status)
}

// BreakLogs makes requests for logs fail, or work again.
func (n *Node) BreakLogs(broken bool) { n.locked(func() { n.broken = broken }) }

// Requests counts the requests for logs.
func (n *Node) Requests() (count int) {
	n.locked(func() { count = n.requests })
	return count
}

func (n *Node) serveLog(w http.ResponseWriter, r *http.Request) {
	var log *containerLog
	next := 0
	n.locked(func() {
		n.requests++
		if known := n.logs[client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}]; known != nil && !n.broken {
			log = known
			if known.container != "" && known.container != r.PathValue("container") {
				log = &containerLog{ended: true}
			}
			if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
				next = max(0, len(log.lines)-tail)
			}
		}
	})
	if log == nil {
		http.Error(w, "there is no log", http.StatusInternalServerError)
		return
	}
	since, _ := time.Parse(time.RFC3339, r.FormValue("sinceTime"))
	if seconds, err := strconv.Atoi(r.FormValue("sinceSeconds")); err == nil {
		since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	for ended := false; !ended && r.Context().Err() == nil; {
		var lines []logLine
		n.locked(func() { lines, ended = slices.Clone(log.lines[next:]), log.ended || r.FormValue("follow") != "true" })
		for _, line := range lines {
			if next++; line.at.Before(since) {
				continue
			}
			if r.FormValue("timestamps") == "true" {
				fmt.Fprint(w, line.at.UTC().Format("2006-01-02T15:04:05.000000000Z "))
			}
			fmt.Fprintln(w, line.text)
		}
		w.(http.Flusher).Flush()
		if !ended {
			time.Sleep(100 * time.Millisecond)
		}
	}
}
