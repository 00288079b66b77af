package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/trainyard/trainyard/internal/logs"
	"github.com/trainyard/trainyard/test/assert"
)

func TestRequireHostAndToken(t *testing.T) {
	handler := requireHostAndToken("TOKEN", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }))
	for url, expectedCode := range map[string]int{
		"http://127.0.0.1:1/TOKEN/":           http.StatusOK,
		"http://localhost:2/TOKEN/api/jobs":   http.StatusOK,
		"http://[::1]:3/TOKEN/":               http.StatusOK,
		"http://rebound.example:1/TOKEN/":     http.StatusForbidden,
		"http://localhost.example:1/TOKEN/":   http.StatusForbidden,
		"http://127.0.0.1:1/":                 http.StatusForbidden,
		"http://127.0.0.1:1/TOKEN":            http.StatusForbidden,
		"http://127.0.0.1:1/TOKENS/":          http.StatusForbidden,
		"http://127.0.0.1:1/api/TOKEN/jobs/x": http.StatusForbidden,
	} {
		t.Run(url, func(t *testing.T) {
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, url, nil))
			assert.Equal(t, response.Code, expectedCode)
			assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
		})
	}
}

func TestEventStreamSendSkipsRepeatedUpdates(t *testing.T) {
	response := httptest.NewRecorder()
	events := newEventStream(response)
	for range 2 {
		assert.NoError(t, events.send(update{ForbiddenKinds: []string{"TFJob"}}, errors.New("stale")))
		assert.NoError(t, events.send(update{Lines: []logs.Line{{Text: "a"}}}, nil))
	}
	const lines = `data: {"lines":[{"text":"a"}]}` + "\n\n"
	assert.Equal(t, response.Body.String(), `data: {"hidden":["TFJob"],"error":"stale"}`+"\n\n"+lines+lines)
}
