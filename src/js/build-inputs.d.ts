// Modules that the build makes.

declare module '*-base64' {
  const base64: string;
  export default base64;
}

declare module '*worker-source' {
  const source: string;
  export default source;
}
