// Package web serves a read-only web UI for jobs to the user who started it.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/trainyard/trainyard/internal/jobclient"
)

//go:embed static
var static embed.FS

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Server serves the web UI and its event streams.
type Server struct {
	// URL holds the token, without which nothing is served.
	URL string

	client    *jobclient.Client
	selection jobclient.Selection
	listener  net.Listener
	token     string
}

// Listen listens on a loopback port. Port 0 selects a free one.
func Listen(client *jobclient.Client, selection jobclient.Selection, port uint16) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	// In the path, unlike in a cookie, the token never reaches other servers on this machine.
	token := rand.Text()
	url := fmt.Sprintf("http://%s/%s/", listener.Addr(), token)
	return &Server{URL: url, client: client, selection: selection, listener: listener, token: token}, nil
}

// Serve returns when the context ends.
func (s *Server) Serve(ctx context.Context) error {
	files, err := fs.Sub(static, "static")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.HandleFunc("GET /api/jobs", s.streamList)
	routes.HandleFunc("GET /api/jobs/{namespace}/{kind}/{name}", s.streamJob)
	server := &http.Server{Handler: requireHostAndToken(s.token, http.StripPrefix("/"+s.token, routes)), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// requireHostAndToken rejects a request unless its Host is loopback, which prevents DNS rebinding, and its path starts with expectedToken.
func requireHostAndToken(expectedToken string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		// The port is not compared, since an SSH tunnel can change it.
		host, _, _ := net.SplitHostPort(r.Host)
		token, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host):
			http.Error(w, "The host name must be 127.0.0.1 or localhost.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(expectedToken)) != 1 || !hasSlash:
			http.Error(w, "Open the whole address that trainyard ui printed. It changes at each start.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
