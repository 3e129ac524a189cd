# A small Infinispan server, and a Batch that fills it. Its image comes with `muster sandbox up --infinispan`.
apiVersion: v1
kind: Secret
metadata:
  name: cache-login
stringData:
  username: admin
  password: change-me
  identities-batch: user create admin -p change-me -g admin
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cache-config
data:
  infinispan.xml: |
    <infinispan>
      <cache-container name="default"/>
      <server xmlns="urn:infinispan:server:15.2">
        <interfaces><interface name="public"><inet-address value="0.0.0.0"/></interface></interfaces>
        <socket-bindings default-interface="public" port-offset="0">
          <socket-binding name="default" port="11222"/>
        </socket-bindings>
        <security>
          <security-realms><security-realm name="default"><properties-realm/></security-realm></security-realms>
        </security>
        <endpoints socket-binding="default" security-realm="default"/>
      </server>
    </infinispan>
  log4j2.xml: |
    <Configuration>
      <Appenders><Console name="out"/></Appenders>
      <Loggers><Root level="INFO"><AppenderRef ref="out"/></Root></Loggers>
    </Configuration>
---
apiVersion: frisbee.dev/v1alpha1
kind: Service
metadata:
  name: cache
spec:
  containers:
    - name: main
      image: localhost/muster/infinispan:dev
      args: [--server-config=/etc/config/infinispan.xml, --logging-config=/etc/config/log4j2.xml]
      env: [{ name: IDENTITIES_BATCH, value: /etc/security/identities-batch }]
      ports: [{ containerPort: 11222 }]
      volumeMounts:
        - { name: config, mountPath: /etc/config }
        - { name: login, mountPath: /etc/security }
  volumes:
    - { name: config, configMap: { name: cache-config } }
    - { name: login, secret: { secretName: cache-login } }
---
apiVersion: infinispan.org/v2alpha1
kind: Batch
metadata:
  name: fill
spec:
  server:
    url: http://cache:11222
    secretName: cache-login
    image: localhost/muster/infinispan:dev
  config: |
    create counter --type=weak --initial-value=41 visits
    add visits
    describe counters/visits
    ls counters
