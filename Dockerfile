FROM node:24-bookworm-slim AS build
# The C compiler for the agent's host comes from PyPI.
RUN apt-get update && apt-get install --yes --no-install-recommends python3-pip
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts
COPY scripts scripts
COPY src src
RUN npm run build

FROM node:24-bookworm-slim
COPY package.json LICENSE /opt/muster/
COPY --from=build /src/dist /opt/muster/dist
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/node", "/opt/muster/dist/muster.js"]
CMD ["operator"]
