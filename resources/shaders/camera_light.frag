// What both of the camera's shaders begin with. They are compiled for each need, since a software renderer pays for a
// branch that it does not take. TEXTURE is 0 for none, 1 for a flat one and 2 for a cube. LAYERS gives depth and bodies
// in place of colours. Light is worked out for each vertex, unless BY_PIXEL is set.

// The ambient light, with the level of what glows. Then four rows for each light: its direction, with the cosine of its
// cone; its colour, with its exponent; its position; and its attenuation. The first DISTANT have only a direction.
// The last row is the colour of white under full light.
uniform vec4 u_lights[2 + 4 * LIGHTS];

vec3 light_on(vec3 position, vec3 normal, float glow) {
    vec3 light = u_lights[0].rgb;
    for (int index = 0; index < LIGHTS; index++) {
        vec4 aim = u_lights[1 + 4 * index];
        vec4 colour = u_lights[2 + 4 * index];
        vec3 ray = aim.xyz;
        float reach = 1.0;
        if (index >= DISTANT) {
            ray = position - u_lights[3 + 4 * index].xyz;
            float range = length(ray);
            ray /= range;
            float along = dot(ray, aim.xyz);
            reach = step(aim.w, along) * pow(max(along, 1e-4), colour.w);
            reach /= dot(u_lights[4 + 4 * index].xyz, vec3(1.0, range, range * range));
        }
        light += colour.rgb * reach * max(-dot(normal, ray), 0.0);
    }
    return mix(light, vec3(u_lights[0].a), glow);
}
