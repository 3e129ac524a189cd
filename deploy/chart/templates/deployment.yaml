apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "muster.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "muster.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: muster-operator
      enableServiceLinks: false
      {{- with .Values.imagePullSecret }}
      imagePullSecrets: [{ name: {{ quote . }} }]
      {{- end }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "muster.selector" . | nindent 14 }}
      containers:
        - name: operator
          image: {{ required "set image to the operator's image; docs/operations.md says how to build one" .Values.image | quote }}
          args:
            - operator
            - --listen=:8080
            - --controllers={{ join "," .Values.controllers }}
            - --lease-seconds={{ .Values.leaseSeconds }}
            {{- if .Values.namespaced }}
            - --namespace={{ .Release.Namespace }}
            {{- else }}
            - --lease-namespace={{ .Values.leaseNamespace }}
            {{- end }}
            {{- with .Values.clusterDomain }}
            - {{ printf "--cluster-domain=%s" . | quote }}
            {{- end }}
            {{- with .Values.ingressDomain }}
            - {{ printf "--ingress-domain=%s" . | quote }}
            {{- end }}
            {{- with .Values.ingressClass }}
            - {{ printf "--ingress-class=%s" . | quote }}
            {{- end }}
            {{- with .Values.prometheusUrl }}
            - {{ printf "--prometheus-url=%s" . | quote }}
            {{- end }}
            {{- if .Values.prometheusTokenSecret }}
            - --prometheus-token-file=/var/run/prometheus/token
            {{- end }}
          resources: {{ toJson .Values.resources }}
          ports:
            - { name: http, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
            periodSeconds: 3
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          {{- with .Values.prometheusTokenSecret }}
          volumeMounts:
            - { name: prometheus, mountPath: /var/run/prometheus, readOnly: true }
      volumes:
        - { name: prometheus, secret: { secretName: {{ quote . }} } }
          {{- end }}
