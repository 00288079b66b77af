package sagemakertest

import (
	"net/http"
	"net/http/httptest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// NewConfig returns an SDK configuration with dummy credentials and no retries, whose requests all go to transport.
func NewConfig(transport aws.HTTPClient) *aws.Config {
	return &aws.Config{
		Region: "us-west-2", BaseEndpoint: new("http://127.0.0.1:1"), HTTPClient: transport,
		Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
		Retryer:     func() aws.Retryer { return aws.NopRetryer{} },
	}
}

// Do implements aws.HTTPClient without a network, so that it works under testing/synctest.
func (s *Server) Do(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}
