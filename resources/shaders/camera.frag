// Compiled for each need, since a software renderer pays for a branch that it does not take.
// TEXTURE is 0 for none, 1 for a flat one and 2 for a cube. LAYERS gives depth and bodies in place of colours.
#if TEXTURE == 2
uniform samplerCube u_texture;
#else
uniform sampler2D u_texture;
#endif
uniform sampler2D u_pattern;
// The ambient light, then four rows for each light: its direction, with the cosine of its cone; its colour, with its
// exponent; its position; and its attenuation. The first DISTANT ones have only a direction.
uniform vec4 u_lights[1 + 4 * LIGHTS];

in vec3 v_position;
in vec3 v_normal;
in vec3 v_place;
in vec2 v_pattern;
flat in vec4 v_colour;
flat in vec3 v_finish;

out vec4 colour;

void main() {
#if LAYERS
    colour = vec4(v_position.z, v_finish.z, 0.0, 1.0);
#else
    // Meshes have no normals, and are shaded flat.
    vec3 normal = normalize(dot(v_normal, v_normal) > 0.0 ? v_normal : cross(dFdy(v_position), dFdx(v_position)));
    vec3 light = u_lights[0].rgb;
    for (int index = 0; index < LIGHTS; index++) {
        vec4 aim = u_lights[1 + 4 * index];
        vec4 glow = u_lights[2 + 4 * index];
        vec3 ray = aim.xyz;
        float reach = 1.0;
        if (index >= DISTANT) {
            ray = v_position - u_lights[3 + 4 * index].xyz;
            float range = length(ray);
            ray /= range;
            float along = dot(ray, aim.xyz);
            reach = step(aim.w, along) * pow(max(along, 1e-4), glow.w);
            reach /= dot(u_lights[4 + 4 * index].xyz, vec3(1.0, range, range * range));
        }
        light += glow.rgb * reach * max(-dot(normal, ray), 0.0);
    }
    colour = vec4(v_colour.rgb * mix(light, vec3(u_lights[0].a), v_finish.y), v_colour.a);
#if TEXTURE == 1
    colour.rgb *= texture(u_texture, v_place.xy).rgb;
#elif TEXTURE == 2
    colour.rgb *= texture(u_texture, v_place).rgb;
#endif
#if PATTERN
    colour.rgb *= 1.0 + v_finish.x * (2.0 * texture(u_pattern, v_pattern).rgb - 1.0);
#endif
#endif
}
