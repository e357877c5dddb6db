---
- name: Ask the API server for {{ request.path }}
  ansible.builtin.uri:
    url: "{{ lookup('ansible.builtin.env', 'K8S_AUTH_HOST') }}/api/v1/{{ request.path }}"
    ca_path: "{{ lookup('ansible.builtin.env', 'K8S_AUTH_SSL_CA_CERT') }}"
    method: "{{ request.method | default('GET') }}"
    headers:
      Authorization: Bearer {{ lookup('ansible.builtin.env', 'K8S_AUTH_API_KEY') }}
      Content-Type: application/{{ 'merge-patch+json' if request.method | default('') == 'PATCH' else 'json' }}
    body: "{{ request.body | default(omit) }}"
    body_format: json
    status_code: [200, 201]
  register: response
